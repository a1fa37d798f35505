"""Groups a graph's nodes into kernels, each of which is one pass over memory."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from enum import Enum, auto

from ranvier.backends.native import elementary
from ranvier.backends.native.narrow import Transpose
from ranvier.graph import (
    Convolve,
    Form,
    Graph,
    Input,
    Map,
    Node,
    Product,
    Put,
    Random,
    Reduce,
    Scan,
    Scanned,
    Scatter,
    Variable,
)
from ranvier.graph.nodes import Extent

_MOST_STEPS_IN_A_CONVOLUTION = 6  # such as batch norm, a residual sum and ReLU


class Kind(Enum):
    GATHER = auto()  # rows of the caller's array, then maps
    ELEMENTWISE = auto()  # maps, and reductions along the features
    PRODUCT = auto()  # a product or a sum over rows, then maps
    SHARD = auto()  # one shard's part of a batch-wide sum
    SLICE = auto()  # a product over each slice of its depth
    TOTAL = auto()  # the shards or slices added in order, then maps
    PICK = auto()  # values made from those at other places, then maps
    SPREAD = auto()  # values added at indices
    OUTPUT = auto()  # to the caller's array


@dataclass(eq=False)
class Kernel:
    kind: Kind
    extent: Extent  # what its loop runs over
    stage: int  # the most sums over rows on any path to it
    nodes: list[Node]
    output_name: str = ""
    needs: dict[Kernel, None] = field(default_factory=dict)  # kernels whose results it reads, in a repeatable order
    updates: list[tuple[Variable, Node]] = field(default_factory=list)

    @property
    def root(self) -> Node:
        return self.nodes[0]

    @property
    def works_on_images(self) -> bool:
        operands = () if self.kind in (Kind.TOTAL, Kind.OUTPUT, Kind.SPREAD) else self.root.operands
        return any(node.grid for node in (self.root, *operands))

    @property
    def reductions(self) -> list[Reduce]:
        return [] if self.kind is Kind.OUTPUT else [node for node in self.nodes if is_feature_reduction(node)]  # type: ignore[misc]

    @property
    def results(self) -> list[Node]:
        return [] if self.kind in (Kind.SHARD, Kind.SLICE, Kind.OUTPUT) else self.nodes

    @property
    def reads(self) -> list[Node]:
        """Values that it takes from outside."""
        if self.kind is Kind.OUTPUT:
            return self.nodes
        readers = self.nodes[1:] if self.kind is Kind.TOTAL else self.nodes
        return list({operand: None for node in readers for operand in node.operands if operand not in self.nodes})


def is_feature_reduction(node: Node) -> bool:
    return isinstance(node, Reduce) and node.over == "features"


def is_sum_over_rows(node: Node) -> bool:
    return (
        isinstance(node, Scatter | Reduce | Product | Convolve) and not node.batched and not is_feature_reduction(node)
    )


def is_short(nodes: Iterable[Node], most_steps: int) -> bool:
    """Whether their maps are cheap to write once for each register of a tile."""
    operations = [name for node in nodes if isinstance(node, Map) for name in node.formula.operations()]
    return len(operations) <= most_steps and elementary.LONG.isdisjoint(operations)


def fuse(graph: Graph, kind_of_sum: Callable[[Node], Kind]) -> list[Kernel]:
    """Variables, settings, positions and random numbers get no kernel: they are read or made where they are used."""
    fuser = _Fuser()
    for node in graph.nodes():
        if isinstance(node, Input):
            fuser.start(Kind.GATHER, node)
        elif isinstance(node, Scanned):
            fuser.attach(node)
        elif isinstance(node, Put | Scatter):
            fuser.start(Kind.SPREAD, node)
        elif is_sum_over_rows(node) or isinstance(node, Product):
            kernel = fuser.start(kind_of_sum(node), node)
            if kernel.kind is not Kind.PRODUCT:
                fuser.start(Kind.TOTAL, node, [kernel])
        elif isinstance(node, Map | Reduce):
            fuser.place(node)
        elif node.operands:
            fuser.start(Kind.PICK, node)
    for variable, node in graph.updates.items():
        if node in fuser.producer:
            fuser.producer[node].updates.append((variable, node))
        elif node is not variable:
            raise ValueError(f"The new value of {variable} must be computed, and {node} is not.")
    for name, node in graph.outputs.items():
        needs = {fuser.producer[node]: None} if node in fuser.producer else {}
        fuser.kernels.append(Kernel(Kind.OUTPUT, node.extent, 0, [node], name, needs))
    return fuser.kernels


class _Fuser:
    def __init__(self) -> None:
        self.kernels: list[Kernel] = []
        self.producer: dict[Node, Kernel] = {}
        self._readers: defaultdict[Node, list[Kernel]] = defaultdict(list)
        self._bit: dict[Kernel, int] = {}
        self._upstream: dict[Kernel, int] = {}  # the bits of the kernel and of all that it waits for

    def _sources(self, node: Node) -> list[Kernel]:
        return [self.producer[operand] for operand in node.operands if operand in self.producer]

    def start(self, kind: Kind, node: Node, sources: list[Kernel] | None = None) -> Kernel:
        sources = self._sources(node) if sources is None else sources
        stage = max((source.stage for source in sources), default=0) + is_sum_over_rows(node)
        kernel = Kernel(kind, _loop_extent(node), stage - (kind is Kind.SHARD), [])
        self._upstream[kernel] = self._bit[kernel] = 1 << len(self.kernels)
        self.kernels.append(kernel)
        self._add(node, kernel, sources)
        return kernel

    def attach(self, node: Scanned) -> None:
        self._add(node, self.producer[node.operands[0]], [])

    def place(self, node: Node) -> None:
        """Join the kernel that makes an operand or, failing that, one that already reads the same operands."""
        sources = self._sources(node)
        wanted = sum({self._bit[source] for source in sources})
        siblings = [
            kernel
            for operand in node.operands
            if operand.extent == _loop_extent(node)
            for kernel in self._readers[operand]
            if kernel.kind is Kind.ELEMENTWISE and self._upstream[kernel] & wanted == wanted
        ]
        for kernel in [*sorted(sources, key=self._bit.__getitem__, reverse=True), *siblings]:
            if self._can_join(node, kernel, sources):
                self._add(node, kernel, sources)
                return
        self.start(Kind.ELEMENTWISE, node)

    def _can_join(self, node: Node, kernel: Kernel, sources: list[Kernel]) -> bool:
        batched, shape = kernel.extent
        if kernel.extent != _loop_extent(node) or any(source.stage > kernel.stage for source in sources):
            return False
        if isinstance(kernel.root, Put | Scan | Transpose):
            return False  # these loops write their results themselves
        if kernel.kind is Kind.GATHER and len(shape) != 1:
            return False  # its loop takes one row of the array at a time, while maps take a vector of rows, or a pixel
        if isinstance(kernel.root, Convolve) and kernel.root.form is Form.PLAIN:
            is_noisy = any(isinstance(operand, Random) for operand in node.operands)
            if is_noisy or not is_short([*kernel.nodes, node], _MOST_STEPS_IN_A_CONVOLUTION):
                return False  # its tiles are finished in registers
        if is_feature_reduction(node) and not (batched and kernel.kind in (Kind.ELEMENTWISE, Kind.GATHER)):
            return False
        if kernel.reductions and (not batched or any(operand in kernel.reductions for operand in node.operands)):
            return False
        return not any(source is not kernel and self._upstream[source] & self._bit[kernel] for source in sources)

    def _add(self, node: Node, kernel: Kernel, sources: list[Kernel]) -> None:
        kernel.nodes.append(node)
        kernel.needs |= {source: None for source in sources if source is not kernel}
        self.producer[node] = kernel
        for operand in node.operands:
            self._readers[operand].append(kernel)
        gained = 0
        for source in sources:
            gained |= self._upstream[source]
        for other in self.kernels[self._bit[kernel].bit_length() - 1 :] if len(kernel.nodes) == 1 else self.kernels:
            if self._upstream[other] & self._bit[kernel]:
                self._upstream[other] |= gained


def _loop_extent(node: Node) -> Extent:
    return node.operands[0].extent if is_feature_reduction(node) else node.extent
