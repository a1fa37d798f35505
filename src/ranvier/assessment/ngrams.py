"""The baseline for a model of text: counting which character follows the few before."""

import numpy as np

from ranvier.data.splits import ranks
from ranvier.data.text.characters import NEWLINE, Spans


def ngram_losses(learned: Spans, scored: Spans, symbols: int, longest: int) -> list[float]:
    """Nats a character for n = 1 to `longest`. Each n is blended with the one below (Witten and Bell, 1991)."""
    both = [
        (spans.ids, spans.starts[rows] + places, places)
        for spans in (learned, scored)
        for rows, places in [spans.positions()]
    ]
    following = np.concatenate([ids[at + 1] for ids, at, _ in both])
    contexts, count = np.zeros(len(following), np.intp), learned.total
    chances, losses = np.full(scored.total, 1 / symbols), []
    for back in range(longest):
        grams = ranks(contexts * symbols + following)
        seen = np.bincount(grams[:count], minlength=grams.max() + 1)
        context_of = np.empty(len(seen), np.intp)
        context_of[grams] = contexts
        total, kinds = (np.bincount(context_of, each)[contexts[count:]] for each in (seen, seen > 0))
        kinds = kinds.clip(1)  # which leaves the chances as they are after an unseen context
        chances = (seen[grams[count:]] + kinds * chances) / (total + kinds)
        losses.append(float(-np.log(chances).mean()))
        earlier = [np.where(places < back, NEWLINE, ids.take(at - back, mode="clip")) for ids, at, places in both]
        contexts = ranks(contexts * symbols + np.concatenate(earlier))
    return losses
