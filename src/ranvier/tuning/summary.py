"""A search in a few lines."""

from collections import Counter

from ranvier.data.wording import counted
from ranvier.tuning.exploring import Findings
from ranvier.tuning.trials import described


def summary(found: Findings) -> list[str]:
    states = Counter(each.state for each in found.trials)
    tally = ", ".join(f"{count:,} {state}" for state, count in states.items()) or "none ended in time"
    lines = [f"{counted(len(found.trials), 'trial')}: {tally}."]
    if best := found.best:
        lines.append(f"The best was trial {best.number}: {described(best.params)}.")
        first = found.trials[0]
        default = f", against {first.score:.5g} for the default" if not first.number and first.score is not None else ""
        lines.append(f"In the search it had {found.metric} {best.score:.5g}{default if best.number else ''}.")
    if found.members:
        numbers = Counter(each.number for each in found.members).most_common()
        parts = ", ".join(f"{count} from trial {number}" for number, count in numbers)
        lines.append(f"The model blends {counted(len(found.members), 'network')}: {parts}.")
    return lines
