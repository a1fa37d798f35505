"""Counter-based random numbers: each is a hash of where it is used, so there is no state to share or save."""

import struct
from functools import cache

import numpy as np
from numpy.typing import NDArray

from ranvier.backends.native import jit
from ranvier.backends.native.code import Code
from ranvier.backends.native.values import Index, Int, Vector

GOLDEN = 0x9E3779B97F4A7C15
MIXERS = ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB))  # a shift and a factor for each round
SCRAMBLERS = (0x7FEB352D, 0x846CA68B)


def mix(key: Int, counter: Index) -> Int:
    """Output `counter` of the SplitMix64 generator that starts at `key` (Steele, Lea and Flood, 2014)."""
    bits = key + Int(key.code, key.code.pure("i64", f"mul i64 {counter + 1}, {GOLDEN - 2**64}"))
    for distance, factor in MIXERS:
        bits = (bits ^ (bits >> distance)).combine("mul", factor - 2**64)
    return bits ^ (bits >> 31)


def uniform(key: Int, first: Index) -> Vector:
    """Numbers `first`, `first` + 1, ... of the stream `key`, with 24 bits each."""
    bits = key.code.count_from(first) + key
    bits = (bits ^ (bits >> 16)) * SCRAMBLERS[0]
    bits = (bits ^ (bits >> 15) ^ (key >> 32)) * SCRAMBLERS[1]
    return ((bits >> 8).converted() * 2.0**-24).rounded()


@cache
def _shuffler() -> jit.Function:
    """Fisher and Yates's shuffle, inside out. NumPy's would take a tenth of a small network's epoch."""
    code = Code(jit.host())
    with code.entry(jit.ENTRY) as (arguments, _):
        order = code.load_pointer(arguments)
        count, seed, epoch = (code.load_int(code.advance(arguments, word, "i64")) for word in (1, 2, 3))
        key = mix(mix(seed, -2), epoch)
        for last in code.range(0, count):
            other = ((mix(key, last) >> 32) * (last + 1)) >> 32
            here, there = code.advance(order, last, "i32"), code.advance(order, other, "i32")
            code.store_int(here, code.load_int(there, "i32"), "i32")
            code.store_int(there, last, "i32")
        code.finish(0)
    return jit.load("permutation", code.text, code.target)


def permutation(count: int, seed: int, epoch: int) -> NDArray[np.int32]:
    order = np.empty(count, np.int32)
    _shuffler().call(struct.pack("4Q", order.ctypes.data, len(order), seed, epoch), 0)
    return order
