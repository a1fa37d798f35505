"""Settles and checks everything about a table before any training, so that no fit can disagree or fail late."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

from ranvier.assessment.answers import Floats
from ranvier.assessment.metrics import Metric
from ranvier.assessment.plan import Plan, plan
from ranvier.assessment.trial import Cases, Examiner, Roles
from ranvier.assessment.uncertainty import Sample
from ranvier.cli.criteria import find_metric, find_positive
from ranvier.cli.output import note, note_task
from ranvier.cli.tables import request as find
from ranvier.cli.tables.form import Form, Memo
from ranvier.cli.tables.request import Request
from ranvier.data.tables import cells
from ranvier.data.tables.dates import DAY_FIRST, MONTH_FIRST
from ranvier.data.tables.encoder import ColumnEncoder
from ranvier.data.tables.roles import ColumnDecision, Role, decide
from ranvier.data.tables.table import Conventions, Table
from ranvier.data.tables.targets import decide_target, row_weights
from ranvier.data.tasks import Decision
from ranvier.data.wording import listed

Decisions = Mapping[str, ColumnDecision]


@dataclass(frozen=True)
class Study:
    request: Request
    decision: Decision
    examiner: Examiner
    metric: Metric
    threshold: float | str | None
    cases: Cases
    given_roles: Roles
    form: Form  # its encoder has seen every row, so it only says what the roles are
    plan: Plan
    skipped: int


def study_table(file: Table, request: Request, seed: int, shares: Floats | None = None) -> Study:
    """Of a sample, `shares` says how much of the whole table each row stands for."""
    names = find_targets(file, request)
    weight = request.weight and cells.find_column(file, request.weight, "--weight")
    group, time = find.find_rule(file, request.group, "--group"), find.find_rule(file, request.time, "--time")
    dropped, roles = find.find_columns(file, request.drop, "--drop"), find.find_roles(file, request.roles)
    if clashes := [name for name in names if name in (weight, group, time, *dropped, *roles)]:
        raise ValueError(
            f"{clashes[0]!r} is the target, so --drop, --role, --weight, --group and --time cannot name it."
        )
    left_out = {*names, *dropped, *filter(None, [weight])}
    if isinstance(group, str):
        roles.setdefault(group, Role.IDENTIFIER)  # the scored groups are all new, so their names could not help
    given: Roles = {name: role for name, role in roles.items() if name not in left_out}

    target, decision = decide_target(file, names, request.task)
    rows, y, _ = target.read(file)
    examiner = Examiner(target, find_positive(target, y, request.positive))
    metric, threshold = find_metric(target, y, request.metric), find.find_threshold(target, request.threshold)
    if request.balanced and not target.classes:
        raise ValueError(f"--class-weight is for classification, and this is regression: {decision.reason}.")
    note_task(decision, is_inferred=request.task is None and len(names) == 1)

    table = file.take(rows)
    decisions = decide(table, given | dict.fromkeys(left_out, Role.IGNORE))
    table = replace(table, conventions=_settled(table.conventions, decisions))
    inputs = table.without(left_out)
    chosen = plan(table, _for_splitting(table, decisions, names), y, group, time, seed)
    memo = Memo(
        columns=tuple(file.columns),
        targets=target.names,
        had_header=file.has_names,
        weight=weight,
        group=chosen.grouping.column if chosen.grouping else None,
        time=chosen.time,
        metric=metric.name,
        positive=None if examiner.positive is None else str(target.classes[examiner.positive]),
    )
    weights = row_weights(table, weight) * (1 if shares is None else shares[rows])
    cases = Cases(inputs, y, Sample(weights, chosen.groups, chosen.times))
    form = Form(memo, ColumnEncoder.fit(inputs, given))
    note(f"\n{form.encoder}\n")
    if any(each.role is Role.IDENTIFIER and name not in given for name, each in form.encoder.decisions.items()):
        note("The model does not learn from identifiers. To change a role, use --role COLUMN=ROLE.")
    return Study(request, decision, examiner, metric, threshold, cases, given, form, chosen, len(file) - len(rows))


def find_targets(file: Table, request: Request) -> list[str]:
    if request.targets:
        return find.find_columns(file, request.targets, "the target")
    if not file.has_names:
        raise ValueError(
            f"Give the column to predict by its position, from --target 1 to --target {len(file.columns)}."
        )
    raise ValueError(f"Name the column to predict with --target. {file.path} has {listed([*file.columns], most=100)}.")


def _for_splitting(table: Table, decisions: Decisions, targets: list[str]) -> Decisions:
    """A column that is left out of the model still says whose row this is, or when it happened."""
    found = {name: each for name, each in decisions.items() if name not in targets}
    for name in [name for name, each in found.items() if each.role is Role.IGNORE]:
        with suppress(ValueError):  # a bad cell may be why it was left out
            alone = decide(replace(table, columns={name: table.columns[name]}))[name]
            if alone.role in (Role.IDENTIFIER, Role.DATE):
                found[name] = alone
    return found


def _settled(conventions: Conventions, decisions: Decisions) -> Conventions:
    """What the whole table shows about its numbers and dates, which a part of it might leave open."""
    shown = {each.style.convention for each in decisions.values()}
    if conventions.decimal is None and len(shown & {".", ","}) == 1:
        conventions = replace(conventions, decimal="." if "." in shown else ",")
    if conventions.day_first is None and len(shown & {DAY_FIRST, MONTH_FIRST}) == 1:
        conventions = replace(conventions, day_first=DAY_FIRST in shown)
    return conventions
