"""From LLVM text to a callable. The only module that touches llvmlite."""

import ctypes
import hashlib
import os
import threading
from collections import OrderedDict
from collections.abc import Callable
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from time import monotonic
from typing import Any

import llvmlite.binding as llvm

from ranvier.backends.native import disk_cache
from ranvier.backends.native.targets import Target, best_vectors
from ranvier.version import __version__

ENTRY = "entry"
_KEPT_IN_MEMORY = 32
_loaded: OrderedDict[str, "Function"] = OrderedDict()
# Whoever times a fit sets this, and is given the seconds that each `load` took.
waits: ContextVar[list[float] | None] = ContextVar("waits", default=None)

# A child forked while another thread is inside LLVM would inherit llvmlite's lock, held for ever.
_lock = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


@cache
def host() -> Target:
    with _lock:
        llvm.initialize_all_targets()
        llvm.initialize_all_asmprinters()
        llvm.check_jit_execution()
        triple = llvm.get_process_triple()
        features = llvm.get_host_cpu_features()
        # With no list of features, the CPU's name could imply some that the system has switched off.
        cpu = llvm.get_host_cpu_name() if features else "generic"
    enabled = [name for name, present in features.items() if present]
    return Target(triple, cpu, features.flatten(), best_vectors(triple, enabled))


def _machine(target: Target) -> Any:
    return llvm.Target.from_triple(target.triple).create_target_machine(target.cpu, target.features, opt=2, jit=True)


def compile_object(text: str, target: Target) -> bytes:
    """Machine code for any target. The text is already as it should run, so no optimisation pass precedes this."""
    host()
    with _lock, llvm.create_context() as context, llvm.parse_assembly(text, context) as module:
        module.verify()
        with _machine(target) as machine:
            module.triple, module.data_layout = machine.triple, str(machine.target_data)
            return bytes(machine.emit_object(module))


class Function:
    """`call(arguments, thread)` runs the entry point without the GIL. Its code lives as long as this object."""

    def __init__(self, machine_code: bytes, target: Target) -> None:
        self._lock = _lock
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly("", llvm.create_context()), _machine(target))
        self._engine.add_object_file(llvm.ObjectFileRef.from_data(machine_code))
        self._engine.finalize_object()
        address = self._engine.get_function_address(ENTRY)
        if not address:
            raise RuntimeError("The compiled code has no entry point.")
        self.call = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_char_p, ctypes.c_int)(address)

    def __del__(self) -> None:
        with self._lock:
            self.__dict__.pop("_engine", None)


def _hash_generator() -> str:
    package = Path(__file__).parents[2]
    files = sorted(
        file for folder in ("formula", "graph", "backends/native") for file in (package / folder).glob("*.py")
    )
    return f"{__version__} {hashlib.sha256(b''.join(map(Path.read_bytes, files))).hexdigest()}"


# Changes with any edit of the code that writes the text. Taken on import, since an upgrade may replace the files later.
_GENERATOR = _hash_generator()


def load(identity: str, write: Callable[[], str], target: Target) -> Function:
    """Compile what `write` gives, unless this process or an earlier one has. `identity` is all that it depends on."""
    key = hashlib.sha256(f"{_GENERATOR} {llvm.llvm_version_info} {target}\n{identity}".encode()).hexdigest()
    started = monotonic()
    with _lock:
        if key not in _loaded:
            machine_code = disk_cache.read(key)
            if machine_code is None:
                machine_code = compile_object(write(), target)
                disk_cache.write(key, machine_code)
            _loaded[key] = Function(machine_code, target)
            if len(_loaded) > _KEPT_IN_MEMORY:
                _loaded.popitem(last=False)
        _loaded.move_to_end(key)
        if (seconds := waits.get()) is not None:
            seconds.append(monotonic() - started)
        return _loaded[key]
