"""The default back end: a graph compiled to vector code for this processor."""

from ranvier.backends.native.program import (
    NotFiniteError,
    Program,
    Weave,
    capacity_for,
    empty_outputs,
    override,
    overrides,
    settings_table,
    weave_of,
)
from ranvier.backends.native.randomness import permutation
from ranvier.backends.native.sources import READABLE, Format
from ranvier.backends.native.store import Store
from ranvier.backends.native.threads import Crew

__all__ = [
    "READABLE",
    "Crew",
    "Format",
    "NotFiniteError",
    "Program",
    "Store",
    "Weave",
    "capacity_for",
    "empty_outputs",
    "override",
    "overrides",
    "permutation",
    "settings_table",
    "weave_of",
]
