"""Says in plain words what is wrong with a model, from scores that depend on no threshold or unit."""

from ranvier.assessment.answers import Answers, Classified
from ranvier.assessment.metrics import R2, ROC_AUC
from ranvier.assessment.trial import Marks
from ranvier.assessment.uncertainty import Sample, interval, is_clearly_worse

_NEAR_CHANCE_AUC, _NEAR_BASELINE_ERROR = 0.55, 0.95
_NOTICEABLE_SHARE, _OVERFIT_SHARE = 0.01, 0.25  # of the way from chance to perfect
_FLAWLESS, _LOW_RECALL = 0.99, 0.3


def is_near_chance(answers: Classified, sample: Sample, seed: int) -> bool:
    score = ROC_AUC(answers, sample.weights)
    if score is None or score >= _FLAWLESS:
        return False
    low, _ = interval(ROC_AUC, answers, sample, seed) or (score, score)
    return _could_be_chance(score, low)


def _could_be_chance(auc: float, low: float) -> bool:
    return auc < _NEAR_CHANCE_AUC or low <= 0.5


def is_overfitted(learned: float, score: float, high: float, chance: float) -> bool:
    """Given a ROC-AUC or R2 on the rows that trained, and on others with the top of its interval."""
    return learned > high and learned - max(score, chance) > _OVERFIT_SHARE * (1 - chance)


def doubts(marks: Marks, on_training: Answers, training: Sample, seed: int) -> dict[str, str]:
    """Each finding's name and wording."""
    model, trivial, linear, sample = marks
    metric, chance = (ROC_AUC, 0.5) if isinstance(model, Classified) else (R2, 0.0)
    score, rival = metric(model, sample.weights), metric(linear, sample.weights)
    learned = metric(on_training, training.weights)
    if score is None or rival is None or learned is None or score >= _FLAWLESS:
        return {}
    low, high = interval(metric, model, sample, seed) or (score, score)
    if isinstance(model, Classified):
        is_useless = _could_be_chance(score, low)
    else:
        is_useless = 1 - score > _NEAR_BASELINE_ERROR**2 * (1 - (metric(trivial, sample.weights) or 0))
    found = {}
    if overfits := is_overfitted(learned, score, high, chance):
        causes = "Later rows may differ from earlier ones. Otherwise, try" if sample.times is not None else "Try"
        found["overfits"] = (
            f"The model overfits: its {metric.title} is {learned:.2f} on the rows that it learned from, but "
            f"{score:.2f} on others. {causes} more rows, fewer columns, or a higher --dropout."
        )
    if is_useless:
        found["no_better_than_trivial"] = (
            "The model is hardly better than always giving the same answer. These columns may not predict the target."
        )
    if rival - score > _NOTICEABLE_SHARE * (1 - chance) and is_clearly_worse(metric, model, linear, sample, seed):
        found["worse_than_linear"] = (
            "A linear model does better here."
            if overfits or learned > rival
            else "The model underfits: a linear one does better. Try more --epochs or a larger --hidden."
        )
    elif rival >= score and not is_useless:
        found["no_better_than_linear"] = f"By {metric.title}, a linear model does as well here. It may be all you need."
    if isinstance(model, Classified) and model.positive is not None and not is_useless:
        right, actual, _ = (each[model.positive] for each in model.totals(sample.weights))
        if right < _LOW_RECALL * actual:
            found["low_recall"] = (
                "It misses most of the positive class. To catch more, lower --threshold or set it to f1."
            )
    return found
