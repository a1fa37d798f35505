"""How threads share the phases of a run, in generated code.

A barrier would wait for every thread, including one that the system has put to sleep. Here a phase ends when all its
*parts* are done, and any thread may claim a part that nobody has started. So more threads than cores cost little,
and a thread that starts late, or never, cannot hang the others.
"""

from collections.abc import Callable

from ranvier.backends.native.code import Cell, Code
from ranvier.backends.native.values import Flag, Index, Int, Pointer

MOST_PARTS = 62  # one bit each in a word
_SIGNAL_WORDS = 16  # two cache lines
SIGNAL_FLOATS = MOST_PARTS * 2 * _SIGNAL_WORDS * 2
_SPINS_BEFORE_CLAIMING = 256
_SPINS_BEFORE_YIELDING = 1024


class _Signals:
    """For each part: how many turns have been claimed, and how many are done. All zero at the start of a run."""

    def __init__(self, code: Code, origin: Pointer) -> None:
        self._code, self._origin = code, origin

    def _address(self, part: Index, which: int) -> Pointer:
        return self._code.advance(self._origin, (part * 2 + which) * _SIGNAL_WORDS, "i64")

    def _read(self, part: Index, which: int) -> Int:
        text = f"load atomic i64, ptr {self._address(part, which)} acquire, align 8"
        return Int(self._code, self._code.compute("i64", text))

    def claimed(self, part: Index) -> Int:
        return self._read(part, 0)

    def done(self, part: Index) -> Int:
        return self._read(part, 1)

    def claim(self, part: Index, turn: Int) -> Flag:
        text = f"cmpxchg ptr {self._address(part, 0)}, i64 {turn}, i64 {turn + 1} acq_rel acquire"
        outcome = self._code.compute("{i64, i1}", text)
        return self._code.pure("i1", f"extractvalue {{i64, i1}} {outcome}, 1")

    def finish(self, part: Index, turn: Int) -> None:
        self._code.do(f"store atomic i64 {turn + 1}, ptr {self._address(part, 1)} release, align 8")


def share_turns(
    code: Code,
    signals_at: Pointer,
    thread: Int,
    threads: Int,
    most_parts: int,
    turns: Int,
    yield_core: Pointer,
    work: Callable[[Int, Index], None],
) -> None:
    """Call `work(turn, part)` once for each pair, in some thread, and finish each turn before the next begins."""
    with code.when(code.equal(threads, 1)):
        for turn, _ in code.strides(0, turns, lambda _: 1):
            work(turn, 0)
    with code.when(code.less(1, threads)):
        parts = code.minimum(threads, most_parts)
        signals, home = _Signals(code, signals_at), 1 << thread
        # A thread keeps the parts that it took over, since their data is now in its cache.
        next_turn, usual = Cell(code, 0), Cell(code, home)

        def attempt(turn: Int, part: Int) -> None:
            with code.when(code.equal(signals.claimed(part), turn)), code.when(signals.claim(part, turn)):
                work(turn, part)
                signals.finish(part, turn)
                usual.set(usual.get() | (1 << part))

        with code.while_(lambda: code.less(next_turn.get(), turns)):
            turn, mine, spins = next_turn.get(), usual.get(), Cell(code, 0)
            usual.set(home)
            next_turn.set(turns)
            # Its own part comes first. Otherwise it could take a late thread's for ever, and leave that one idle.
            for other, _ in code.strides(0, parts, lambda _: 1):
                part = (other + thread) % parts
                with code.when(code.equal((mine >> part) & 1, 1)):
                    attempt(turn, part)
            for other, _ in code.strides(0, parts, lambda _: 1):
                part = (other + thread) % parts
                with code.while_(lambda: code.less(signals.done(part), turn + 1)):  # noqa: B023
                    spins.set(spins.get() + 1)
                    code.do(code.target.architecture.pause)
                    with code.when(code.less(_SPINS_BEFORE_YIELDING, spins.get())):
                        code.do(f"call i32 {yield_core}()")
                    with code.when(code.less(_SPINS_BEFORE_CLAIMING, spins.get())):
                        attempt(turn, part)
                # A thread that slept catches up in one leap.
                next_turn.set(code.minimum(next_turn.get(), signals.done(part)))
