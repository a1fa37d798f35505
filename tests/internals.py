"""All that the tests know of the back end. They reach everything else through the public interface."""

from ranvier import graph
from ranvier.backends import native
from ranvier.backends.native import Program, Store, disk_cache, jit, override, targets
from ranvier.backends.native.threads import Crew

__all__ = ["disk_cache", "override"]


def epoch_order(count, seed, epoch):
    return native.permutation(count, seed, epoch)


def run_graph(outputs, inputs, variables=None):
    """Each named output node, for every row of the named input arrays."""
    store = Store({name: value.shape for name, value in (variables or {}).items()})
    for name, value in (variables or {}).items():
        store[name] = value
    program = Program(graph.Graph(outputs), [store], inputs, None, False)
    return dict(zip(outputs, program.map([store], inputs), strict=True))


def record_calls(monkeypatch, owner, name):
    calls, original = [], getattr(owner, name)

    def recording(*arguments, **keywords):
        calls.append(arguments)
        return original(*arguments, **keywords)

    monkeypatch.setattr(owner, name, recording)
    return calls


def record_programs(monkeypatch):
    """Gains an entry for each program generated, whether or not its machine code is cached."""
    return record_calls(monkeypatch, Program, "__init__")


def record_compilations(monkeypatch):
    return record_calls(monkeypatch, jit, "compile_object")


def record_thread_counts(monkeypatch):
    """Gives a function for the numbers of threads that native calls have run on."""
    calls = record_calls(monkeypatch, Crew, "run")
    return lambda: {call[-1] for call in calls}


def cross_compile(recorded, triple, cpu, vectors):
    """The object file, for another machine, of an entry of `record_programs`."""
    target = targets.Target(triple, cpu, "", targets.VECTORS[vectors])
    return jit.compile_object(recorded[0].text(target), target)
