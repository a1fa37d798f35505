"""The back end for a GPU: a graph lowered to JAX. Importing it loads JAX."""

from ranvier.backends.jax.company import seats_for
from ranvier.backends.jax.compiling import Source
from ranvier.backends.jax.device import Device, processors
from ranvier.backends.jax.program import Program

__all__ = ["Device", "Program", "Source", "processors", "seats_for"]
