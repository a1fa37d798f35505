"""How many images a plan takes at a time: in a batch, in a shard and in a block."""

import math
from collections.abc import Sequence

from ranvier.backends.native.fusion import Kernel
from ranvier.backends.native.views import PANEL
from ranvier.backends.native.winograd import PatchConvolve
from ranvier.graph import Graph

_MOST_CARRIED = 1 << 22  # floats that prediction keeps from one phase to the next
_MOST_PREDICTED = 256
_IN_A_SHARD = 8
_WOVEN_TOGETHER, _LARGEST_WOVEN = 16, 1 << 24
_CACHED_MAP = 1 << 14  # floats in a block's largest map, of which a phase has several
_PATCHES_IN_A_BLOCK, _LARGEST_MAP = 96, 1 << 18


def batch_for_prediction(graph: Graph) -> int | None:
    """Images go a few at a time and flat rows many at a time, in phases between which a whole batch is kept."""
    nodes = [node for node in graph.nodes() if node.batched]
    if not any(node.grid for node in nodes):
        return None
    returns_to_maps = any(node.grid and each.batched and not each.grid for node in nodes for each in node.operands)
    carried = sum(math.prod(node.shape) for node in nodes if returns_to_maps or not node.grid)
    return min(max(_MOST_CARRIED // max(carried, 1) // PANEL, 1) * PANEL, _MOST_PREDICTED)


def shards_wanted(capacity: int, woven: bool) -> int:
    return capacity // (_WOVEN_TOGETHER if woven else _IN_A_SHARD)


def woven_block(kernels: Sequence[Kernel], most: int) -> int:
    """The same in every phase, since it fixes the order of rows. A recurrence needs many to fill its tiles."""
    return min(max(_LARGEST_WOVEN // _largest_map(kernels), 1), most, _WOVEN_TOGETHER)


def _largest_map(kernels: Sequence[Kernel]) -> int:
    maps = [node for kernel in kernels for node in (*kernel.results, *kernel.reads) if node.grid]
    return max((math.prod(node.shape) for node in maps), default=1)


def block_for(phase: Sequence[Kernel], most: int) -> int:
    """As many as stay in cache. Weights at the points are large, so there it pays more to use them on many patches."""
    largest = _largest_map(phase)
    wanted = max(_CACHED_MAP // largest, 1)
    if patches := [kernel.root.patches.count for kernel in phase if isinstance(kernel.root, PatchConvolve)]:
        wanted = max(wanted, min(_PATCHES_IN_A_BLOCK // min(patches), _LARGEST_MAP // largest))
    return min(1 << wanted.bit_length() - 1, most, _IN_A_SHARD)
