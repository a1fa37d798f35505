"""Which loop computes each kind of node that has one of its own."""

from ranvier.backends.native import along_time, convolution, indexing, kernels, patchwork, pooling, scanning
from ranvier.backends.native.narrow import Transpose
from ranvier.backends.native.values import Flag
from ranvier.backends.native.views import View
from ranvier.backends.native.weaving import Unfold
from ranvier.backends.native.winograd import AtPoints, PatchConvolve
from ranvier.graph import (
    Convolve,
    Cut,
    Form,
    Join,
    Lookup,
    Pool,
    Put,
    Repeat,
    Reshape,
    Scan,
    Shift,
    Summary,
    Take,
    Unpool,
)

_PLAIN = {
    Take: indexing.take,
    Put: indexing.put,
    Lookup: indexing.look_up,
    Shift: indexing.shift,
    Reshape: kernels.rearrange,
    Join: kernels.rearrange,
    Cut: kernels.rearrange,
    Transpose: kernels.transpose_whole,
}


def write(call: kernels.Call) -> None:
    match root := call.kernel.root:
        case AtPoints():
            patchwork.weights_at_points(call, root)
        case PatchConvolve(form=Form.PLAIN):
            patchwork.forward(call, root)
        case PatchConvolve():
            patchwork.backward(call, root)
        case Convolve(form=Form.PLAIN):
            convolution.forward(call, root)
        case Convolve():
            convolution.backward(call, root)
        case Pool(how="winner"):
            pooling.find_winners(call, root)
        case Pool():
            pooling.pool(call, root)
        case Unpool():
            pooling.unpool(call, root)
        case Scan():
            scanning.scan(call, root)
        case Summary():
            along_time.summarise(call, root)
        case Repeat():
            along_time.repeat(call, root)
        case Unfold():
            along_time.unfold(call, root)
        case _:
            _PLAIN[type(root)](call)


def add_to_shard(call: kernels.Call, shard: View, is_first_block: Flag) -> None:
    if not isinstance(root := call.kernel.root, Convolve):
        kernels.add_to_shard(call, shard, is_first_block)
        return
    with call.code.when(is_first_block):
        kernels.clear(call, shard)
    if isinstance(root, PatchConvolve):
        patchwork.add_to_shard(call, root, shard)
    else:
        convolution.add_to_shard(call, root, shard)
