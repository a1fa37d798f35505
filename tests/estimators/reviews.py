"""Made-up reviews, whose stars follow the kind and unkind words among the others."""

import numpy as np

KIND, UNKIND = ["lovely", "superb", "charming", "fun"], ["dreadful", "tedious", "clumsy", "dull"]


def reviews(count=300, seed=0):
    """Texts, and stars from -3 to 3 that are never 0."""
    generator = np.random.default_rng(seed)
    stars = generator.choice([-3, -2, -1, 1, 2, 3], count)
    texts = []
    for each in stars:
        verdicts = generator.choice(KIND if each > 0 else UNKIND, abs(each), replace=False)
        others = [f"w{number}" for number in generator.integers(150, size=generator.integers(6, 12))]
        texts.append(" ".join(generator.permutation([*verdicts, *others])))
    return texts, stars


def liked(count=300, seed=0, flipped=0.0):
    texts, stars = reviews(count, seed)
    return texts, (stars > 0) ^ (np.random.default_rng(seed + 99).random(count) < flipped)
