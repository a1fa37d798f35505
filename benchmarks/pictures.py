"""Time the loading of a folder of pictures against bare Pillow loops: python -m benchmarks.pictures"""

import argparse
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.machine import cpu_name
from benchmarks.processes import ROOT
from benchmarks.rounds import Entrant
from ranvier.data.idx import read_idx
from ranvier.data.images.folders import find_images
from ranvier.data.images.pixels import as_pixels, choose_shape

PHOTO_SIZE, PHOTOS, PHOTO_SIDE = (8000, 6000), 16, 224


def write_digits(folder: Path, mnist: Path) -> None:
    images, labels = (read_idx(mnist / f"train-{name}-ubyte.gz") for name in ("images-idx3", "labels-idx1"))
    for label in set(labels):
        (folder / str(label)).mkdir(parents=True)
    for row, (image, label) in enumerate(zip(images, labels, strict=True)):
        Image.fromarray(image).save(folder / str(label) / f"{row}.png")


def write_photos(folder: Path) -> None:
    """Smooth noise, which compresses about as well as a phone's photo."""
    noise = np.random.default_rng(0).integers(0, 256, (750, 1000, 3), np.uint8)
    photo = Image.fromarray(noise).resize(PHOTO_SIZE, Image.Resampling.BICUBIC)
    for number in range(PHOTOS):
        (folder / str(number % 2)).mkdir(parents=True, exist_ok=True)
        photo.save(folder / str(number % 2) / f"{number}.jpg", quality=90)


def with_ranvier(folder: Path, side: int | None) -> np.ndarray:
    paths = find_images(folder).splits["train"].paths
    return as_pixels(paths, choose_shape(paths, side), threads=2).array


def with_pillow(folder: Path, side: int | None, threads: int) -> np.ndarray:
    """Each thread takes one share of the files, which is faster than a task for each. Photos use draft mode."""

    def read(path: Path) -> np.ndarray:
        with Image.open(path) as image:
            if side:
                image.draft("RGB", (side, side))
            return np.asarray(image.resize((side, side), Image.Resampling.BILINEAR) if side else image)

    paths = sorted(folder.glob("*/*"), key=str)
    with ThreadPoolExecutor(threads) as pool:
        shares = pool.map(lambda first: [read(path) for path in paths[first::threads]], range(threads))
        return np.stack([pixels for share in shares for pixels in share])


LOADERS = {
    "Ranvier": with_ranvier,
    "Pillow, two threads": partial(with_pillow, threads=2),
    "Pillow, one thread": partial(with_pillow, threads=1),
}


def peak_bytes() -> int:
    """Linux only. `getrusage` would give the parent's peak where that is higher."""
    return 1024 * int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])


def load_once(loader: str, folder: Path) -> None:
    before, start = peak_bytes(), time.perf_counter()
    pixels = LOADERS[loader](folder, PHOTO_SIDE if folder.name == "photos" else None)
    print(time.perf_counter() - start, peak_bytes() - before, pixels.nbytes)


def race(folder: Path, rounds: int) -> None:
    memory = {}

    def measure(loader: str) -> float:
        command = [sys.executable, "-m", "benchmarks.pictures", "--once", loader, "--folder", str(folder)]
        seconds, *memory[loader] = map(float, subprocess.check_output(command, cwd=ROOT).split())
        return seconds

    entrants = [Entrant(loader, partial(measure, loader)) for loader in LOADERS]
    for number in range(1, rounds + 1):
        for entrant in entrants:
            entrant.run(f"{folder.name}, round {number}")
    for each in entrants:
        peak, pixels = (size / 1e6 for size in memory[each.name])
        seconds = f"{each.median:.2f} ({min(each.times):.2f}-{max(each.times):.2f})"
        print(f"| {folder.name} | {each.name} | {seconds} | {peak:.0f} | {pixels:.0f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=["digits", "photos"], help="digits, photos, or both")
    parser.add_argument("--mnist", type=Path, default=ROOT.parent / "shared/data/mnist", help="MNIST's IDX files")
    parser.add_argument("--folder", type=Path, help="where to keep the pictures between runs")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--once", choices=LOADERS, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.once:
        load_once(options.once, options.folder)
        return
    writers = {"digits": partial(write_digits, mnist=options.mnist), "photos": write_photos}
    print(f"{cpu_name()}, Pillow {Image.__version__}.\n")
    print("| Set | Loader | Seconds | Added memory at the peak, MB | Pixels, MB |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.sets:
            folder = (options.folder or Path(scratch)).resolve() / name
            if not folder.exists():
                writers[name](folder)
            race(folder, options.rounds)


if __name__ == "__main__":
    main()
