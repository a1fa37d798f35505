"""The parts of a page that are about words: in a classifier of texts, or in a table's column of text."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from ranvier.assessment.answers import Answers, Classified, Floats
from ranvier.assessment.trial import Estimator
from ranvier.data.rows import Indices
from ranvier.data.tables.targets import Target
from ranvier.data.targets import Label
from ranvier.data.text.tokens import spellings, tokenised
from ranvier.data.wording import counted
from ranvier.estimators import TextClassifier
from ranvier.explaining import explain
from ranvier.explaining.texts import by_word
from ranvier.report.causes import NOT_CAUSES, PRODUCTS, STEPS
from ranvier.report.mistakes import ROW_NUMBERS, amount, cut, introduce_worst, taken_for
from ranvier.report.page import Grid, Page, Passage, Topic
from ranvier.report.sampling import affordable, products_of, some

# For each word of each text, how far it points to that text's label. With no labels, to a higher first target.
Weigh = Callable[[list[str], list[Label]], Sequence[Floats]]
MISTAKES = 5
_MOST_TEXTS, _LONGEST_READ, _LONGEST_SHOWN = 1000, 5000, 700
_WORDS, _MOST_CLASSES, _DOUBTED_COUNT, _SKIPPED = 15, 12, 10, 30


def add_texts(page: Page, model: TextClassifier, texts: list[str], numbers: Indices, answers: Answers) -> None:
    """`numbers` are the rows' in their file."""

    def weigh(texts: list[str], labels: list[Label]) -> Sequence[Floats]:
        return list(explain(model, texts, target=labels, steps=STEPS).values)

    target, count = Target((), tuple(model.classes_.tolist())), _MOST_TEXTS
    if hasattr(model, "network_"):
        count = affordable(PRODUCTS, 2 * STEPS * products_of(model.network_, model.max_words_), 20, _MOST_TEXTS)
    rows = some(len(texts), count)
    add_telling_words(page, weigh, target, answers, rows, [texts[row] for row in rows], "")
    page.add(Topic.CAUSES, NOT_CAUSES)
    rows = introduce_worst(page, answers, MISTAKES, "text")
    add_passages(page, target, answers, [(row, numbers[row], texts[row], weigh) for row in rows])
    if len(rows):
        page.add(Topic.MISTAKES, ROW_NUMBERS)


def column_weigher(model: Estimator, name: str) -> Weigh:
    """By the scores that the model makes of this column, which its networks then read."""
    return partial(_weigh_column, model, name)


def _weigh_column(model: Estimator, name: str, texts: list[str], labels: list[Label]) -> Sequence[Floats]:
    scorer = model.encoder_.scorers[name]
    slopes = np.tile(np.arange(scorer.outputs) == 0, (len(texts), 1)).astype(np.float64)
    if labels:  # of two classes, only the second has a score
        is_own = np.array([[each == label for each in model.classes_.tolist()] for label in labels])
        slopes = (is_own - is_own.mean(axis=1, keepdims=True))[:, -scorer.outputs :]
    return [by_word(scorer, next(tokenised([text])), slope[None]) for text, slope in zip(texts, slopes, strict=True)]


def add_telling_words(
    page: Page, weigh: Weigh, target: Target, answers: Answers, rows: Indices, texts: Sequence[str], where: str
) -> None:
    """`texts` are those of these rows."""
    texts, classes = [text[:_LONGEST_READ] for text in texts], target.classes
    labels = [classes[each] for each in answers.chosen[rows]] if isinstance(answers, Classified) else []
    if has_two_sides := len(classes) <= 2:
        labels = [classes[1] for _ in labels]
    totals: defaultdict[Label | None, defaultdict[str, float]] = defaultdict(lambda: defaultdict(float))
    counts: Counter[str] = Counter()
    for text, label, values in zip(texts, labels or [None] * len(texts), weigh(texts, labels), strict=True):
        counts.update(set(words := spellings(text)))
        for word, value in zip(words, values.tolist(), strict=True):
            totals[label][word] += value

    def strongest(label: Label | None, sign: int) -> str:
        """By the mean in a text, held back for a rare word."""
        means = {word: sign * total / (counts[word] + _DOUBTED_COUNT) for word, total in totals[label].items()}
        ranked = sorted((word for word, mean in means.items() if mean > 0), key=lambda word: -means[word])
        return ", ".join(cut(word, _SKIPPED) for word in ranked[:_WORDS])

    if has_two_sides:
        low, high = map(str, classes) if classes else (f"a {side} {target.names[0]}" for side in ("lower", "higher"))
        own = classes[1] if classes else None
        lines = [[high, strongest(own, 1)], [low, strongest(own, -1)]]
    else:
        lines = [[str(label), strongest(label, 1)] for label, _ in Counter(labels).most_common(_MOST_CLASSES)]
    lead = f"These words{where} weigh most with the model, judging by {counted(len(texts), 'scored text')}."
    page.add(Topic.CAUSES, lead, Grid(["Pointing to", "Words, in lower case"], lines))


def add_passages(page: Page, target: Target, answers: Answers, found: Sequence[tuple[int, int, str, Weigh]]) -> None:
    """Each is a mistake's place among the answers, its row in the file, its text, and the way to weigh that."""
    if not found:
        return
    towards = "the model's answer" if target.classes else f"a higher {target.names[0]}"
    page.add(Topic.MISTAKES, f"Orange words point to {towards}, and underlined blue ones away from it.")
    for row, number, text, weigh in found:
        if isinstance(answers, Classified):
            caption, labels = taken_for(answers, target.classes, row), [target.classes[answers.chosen[row]]]
        else:
            caption, labels = f"{amount(answers.truth[row, 0])}, taken for {amount(answers.values[row, 0])}", []
        [values] = weigh([text[:_LONGEST_READ]], labels)
        pieces = _shaded(cut(text, _LONGEST_SHOWN), spellings(text[:_LONGEST_READ]), values)
        page.add(Topic.MISTAKES, Passage(pieces, f"Row {number}: {caption}"))


def _shaded(text: str, words: Sequence[str], values: Floats) -> list[tuple[str, float]]:
    """The text as it was typed. A word that folding has changed by more than its case goes unshaded."""
    lowered = "".join(each.lower()[0] for each in text)
    strengths = values / (abs(values).max(initial=0) or 1)
    pieces, end = [], 0
    for word, strength in zip(words, strengths.tolist(), strict=True):
        if (start := lowered.find(word, end, end + len(word) + _SKIPPED)) >= 0:
            pieces += [
                (text[end:start], 0.0),
                (text[start : (end := start + len(word))], strength * (abs(strength) > 0.15)),
            ]
    return [(piece, 0.8 * strength) for piece, strength in [*pieces, (text[end:], 0)] if piece]
