"""Everything that differs between instruction sets."""

from collections.abc import Collection
from dataclasses import dataclass


@dataclass(frozen=True)
class Architecture:
    """LLVM snippets. `{word}` points to 8 bytes of scratch."""

    pause: str  # eases a spinning wait
    save_float_mode: str  # into {word}
    load_float_mode: str  # from {word}
    flush_subnormals: int  # the mode to compute in: round to nearest, no traps, subnormals as zero
    declarations: tuple[str, ...]


X86 = Architecture(
    pause="call void @llvm.x86.sse2.pause()",
    save_float_mode="call void @llvm.x86.sse.stmxcsr(ptr {word})",
    load_float_mode="call void @llvm.x86.sse.ldmxcsr(ptr {word})",
    flush_subnormals=0x9FC0,
    declarations=(
        "void @llvm.x86.sse2.pause()",
        "void @llvm.x86.sse.stmxcsr(ptr)",
        "void @llvm.x86.sse.ldmxcsr(ptr)",
    ),
)
ARM = Architecture(
    pause="call void @llvm.aarch64.isb(i32 15)",
    save_float_mode="{word}.saved = call i64 @llvm.aarch64.get.fpcr()\nstore i64 {word}.saved, ptr {word}",
    load_float_mode="{word}.loaded = load i64, ptr {word}\ncall void @llvm.aarch64.set.fpcr(i64 {word}.loaded)",
    flush_subnormals=1 << 24,
    declarations=("void @llvm.aarch64.isb(i32)", "i64 @llvm.aarch64.get.fpcr()", "void @llvm.aarch64.set.fpcr(i64)"),
)
ARCHITECTURES = {"x86_64": X86, "aarch64": ARM, "arm64": ARM}


@dataclass(frozen=True)
class Vectors:
    """How a product uses the vector registers: a tile of sums that leaves room for one row of operands."""

    lanes: int
    tile_heights: tuple[int, ...]  # tallest first; the others finish a range without waste
    tile_vectors: int


VECTORS = {
    "avx512": Vectors(lanes=16, tile_heights=(6, 5), tile_vectors=4),
    "avx2": Vectors(lanes=8, tile_heights=(6, 5), tile_vectors=2),
    "neon": Vectors(lanes=4, tile_heights=(6, 5), tile_vectors=4),
    "baseline": Vectors(lanes=4, tile_heights=(2,), tile_vectors=4),
}


@dataclass(frozen=True)
class Target:
    triple: str
    cpu: str
    features: str
    vectors: Vectors

    @property
    def architecture(self) -> Architecture:
        return architecture_of(self.triple)


def architecture_of(triple: str) -> Architecture:
    name = triple.split("-")[0]
    if name not in ARCHITECTURES:
        raise RuntimeError(f"Ranvier compiles for x86-64 and AArch64 processors, and this one is {name}.")
    return ARCHITECTURES[name]


def best_vectors(triple: str, features: Collection[str]) -> Vectors:
    if architecture_of(triple) is ARM:
        return VECTORS["neon"]
    if "avx512f" in features:
        return VECTORS["avx512"]
    return VECTORS["avx2" if "avx2" in features and "fma" in features else "baseline"]
