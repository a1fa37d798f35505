"""The command on a table whose only input is free text."""

import numpy as np
from estimators.reviews import liked


def test_free_text_alone_trains_and_predicts(ranvier, write):
    texts, y = liked(400)
    write("reviews.csv", {"review": [f'"{text}",\nthey said' for text in texts], "liked": np.where(y, "yes", "no")})
    result = ranvier("train reviews.csv --target liked --ensemble 1 -o model.rvn --json").json
    assert result["roles"] == {"review": "text"}
    assert min(result["accuracy"], result["linear_accuracy"]) > 0.9
    write("new.csv", {"review": ["Lovely, and such FUN", "dull and tedious"]})
    assert [line.split(",")[0] for line in ranvier("predict model.rvn new.csv").out.split()[1:]] == ["yes", "no"]
