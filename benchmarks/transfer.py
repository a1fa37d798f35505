"""Transfer learning: ResNet-18 on ants and bees beside PyTorch, and digits 5-9 on a base that knows 0-4.

python -m benchmarks.transfer photos FOLDER    FOLDER holds train/ and test/, each with a folder for each class
python -m benchmarks.transfer digits FOLDER    FOLDER holds MNIST's four IDX files
"""

import argparse
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks.processes import ROOT

SEEDS, EXAMPLES, FIRST_NEW_DIGIT = 5, 20, 5


def listing(folder: Path) -> tuple[list[Path], list[str]]:
    paths = sorted(folder.glob("*/*.jpg"))
    return paths, [path.parent.name for path in paths]


def with_ranvier(folder: Path) -> float:
    import ranvier as rv

    return rv.ImageClassifier(base="resnet18").fit(*listing(folder / "train")).score(*listing(folder / "test"))


def torch_features(pixels: np.ndarray, weights: Path) -> np.ndarray:
    """ResNet-18 in batches of 16, channels last, with each BatchNorm folded into its convolution."""
    import torch
    from safetensors.torch import load_file
    from torch.nn import functional
    from torch.nn.utils.fusion import fuse_conv_bn_weights

    tensors, folded = load_file(weights), {}

    def convolve(x: torch.Tensor, name: str, norm: str, stride: int = 1) -> torch.Tensor:
        if name not in folded:
            mean, variance, scale, shift = (
                tensors[f"{norm}.{part}"] for part in ("running_mean", "running_var", "weight", "bias")
            )
            weight, bias = fuse_conv_bn_weights(tensors[f"{name}.weight"], None, mean, variance, 1e-5, scale, shift)
            folded[name] = weight.contiguous(memory_format=torch.channels_last), bias
        return functional.conv2d(x, *folded[name], stride, folded[name][0].shape[-1] // 2)

    def features(batch: torch.Tensor) -> torch.Tensor:
        x = (batch / 255 - torch.tensor([0.485, 0.456, 0.406])) / torch.tensor([0.229, 0.224, 0.225])
        x = functional.max_pool2d(convolve(x.permute(0, 3, 1, 2), "conv1", "bn1", 2).relu_(), 3, 2, 1)
        for name in (f"layer{stage}.{block}" for stage in range(1, 5) for block in range(2)):
            halves = f"{name}.downsample.0.weight" in tensors
            change = convolve(x, f"{name}.conv1", f"{name}.bn1", 1 + halves).relu_()
            x = convolve(x, f"{name}.downsample.0", f"{name}.downsample.1", 2) if halves else x
            x = convolve(change, f"{name}.conv2", f"{name}.bn2").add_(x).relu_()
        return x.mean((2, 3))

    with torch.no_grad():
        return torch.cat([features(batch) for batch in torch.from_numpy(pixels).split(16)]).numpy()


def with_torch(folder: Path) -> float:
    from huggingface_hub import hf_hub_download
    from PIL import Image
    from sklearn.linear_model import LogisticRegression

    weights = Path(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors"))

    def decode(path: Path) -> np.ndarray:
        return np.asarray(Image.open(path).convert("RGB").resize((224, 224), Image.Resampling.BILINEAR))

    def rows(split: str) -> tuple[np.ndarray, list[str]]:
        paths, labels = listing(folder / split)
        with ThreadPoolExecutor() as pool:
            return torch_features(np.stack(list(pool.map(decode, paths))), weights), labels

    return LogisticRegression(max_iter=1000).fit(*rows("train")).score(*rows("test"))


LIBRARIES = {"ranvier": with_ranvier, "torch": with_torch}


def photos(folder: Path, rounds: int) -> None:
    """Whole processes in turn, from the imports to the score."""
    seconds, scores = {library: [] for library in LIBRARIES}, {}
    for _ in range(rounds):
        for library in LIBRARIES:
            command, start = [sys.executable, "-m", "benchmarks.transfer", library, folder], time.perf_counter()
            scores[library] = float(subprocess.check_output(command, cwd=ROOT))
            seconds[library].append(time.perf_counter() - start)
    for library, times in seconds.items():
        spread = f"{min(times):.1f}-{max(times):.1f}"
        print(f"{library}: {scores[library]:.1%} in {statistics.median(times):.1f} s ({spread})")


def digits(folder: Path) -> None:
    import ranvier as rv
    from ranvier.data.idx import read_idx

    x, y, x_test, y_test = (
        read_idx(next(folder.glob(f"{split}-{part}*"))) for split in ("train", "t10k") for part in ("images", "labels")
    )
    base = rv.ImageClassifier().fit(x[y < FIRST_NEW_DIGIT], y[y < FIRST_NEW_DIGIT])
    test = x_test[y_test >= FIRST_NEW_DIGIT], y_test[y_test >= FIRST_NEW_DIGIT]
    ways = {"from scratch": {}, "frozen base": {"base": base}, "fine-tuned": {"base": base, "fine_tune": True}}
    for way, options in ways.items():
        scores = []
        for seed in range(SEEDS):
            shuffled = np.random.default_rng(seed).permutation(len(y))
            rows = np.concatenate([shuffled[y[shuffled] == digit][:EXAMPLES] for digit in range(FIRST_NEW_DIGIT, 10)])
            scores.append(rv.ImageClassifier(random_state=seed, **options).fit(x[rows], y[rows]).score(*test))
        print(f"{way}: {statistics.mean(scores):.1%} ({', '.join(f'{score:.1%}' for score in scores)})")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument(
        "task", choices=["photos", "digits", *LIBRARIES], help="a library's name runs it once on photos"
    )
    parser.add_argument("folder", type=lambda text: Path(text).resolve())
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    if arguments.task == "photos":
        photos(arguments.folder, arguments.rounds)
    elif arguments.task == "digits":
        digits(arguments.folder)
    else:
        print(LIBRARIES[arguments.task](arguments.folder))
