"""How near each sampler comes to the minimum of two standard functions. No figure here depends on the clock."""

import numpy as np
import optuna

import ranvier as rv
from benchmarks.markdown import table

TRIALS, RANDOM_TRIALS = 40, 120
_HEIGHTS = np.array([1.0, 1.2, 3.0, 3.2])
_STEEPNESS = np.array(
    [[10, 3, 17, 3.5, 1.7, 8], [0.05, 10, 17, 0.1, 8, 14], [3, 3.5, 1.7, 10, 17, 8], [17, 8, 0.05, 10, 0.1, 14]]
)
_CENTRES = 1e-4 * np.array(
    [
        [1312, 1696, 5569, 124, 8283, 5886],
        [2329, 4135, 8307, 3736, 1004, 9991],
        [2348, 1451, 3522, 2883, 3047, 6650],
        [4047, 8828, 8732, 5743, 1091, 381],
    ]
)


def branin(a, b):
    return (b - 5.1 / (4 * np.pi**2) * a**2 + 5 / np.pi * a - 6) ** 2 + 10 * (1 - 1 / (8 * np.pi)) * np.cos(a) + 10


def hartmann(a, b, c, d, e, f):
    return -_HEIGHTS @ np.exp(-(_STEEPNESS * (np.array([a, b, c, d, e, f]) - _CENTRES) ** 2).sum(axis=1))


FUNCTIONS = {
    "Branin": (branin, {"a": (-5.0, 10.0), "b": (0.0, 15.0)}, 0.397887),
    "Hartmann-6": (hartmann, dict.fromkeys("abcdef", (0.0, 1.0)), -3.32237),
}


def _ours(function, space, seed, **options):
    return rv.tune(function, space=space, random_state=seed, n_jobs=1, progress=False, **options).best_trial_.score


def _tpe(function, space, seed):
    """One trial at a time, so it learns from each result sooner than a search in rounds can."""
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
    study.optimize(lambda trial: function(*(trial.suggest_float(name, *ends) for name, ends in space.items())), TRIALS)
    return study.best_value


SAMPLERS = {
    f"Ranvier, {TRIALS} trials": lambda *arguments: _ours(*arguments, trials=TRIALS),
    f"Optuna's TPE, {TRIALS}": _tpe,
    f"Random, {TRIALS}": lambda *arguments: _ours(*arguments, trials=TRIALS, method="random"),
    f"Random, {RANDOM_TRIALS}": lambda *arguments: _ours(*arguments, trials=RANDOM_TRIALS, method="random"),
}


def measure(options):
    """The best value less the true minimum: its median over the seeds, and its mean."""

    def cell(sampler, function, space, least):
        regrets = [sampler(function, space, seed) - least for seed in range(options.seeds)]
        return f"{np.median(regrets):.2g} ({np.mean(regrets):.2g})"

    rows = [[name, *(cell(sampler, *each) for sampler in SAMPLERS.values())] for name, each in FUNCTIONS.items()]
    return table(["Function", *SAMPLERS], rows)
