"""What must hold of any model that a parser accepts, however odd its source."""

import treespec
from tests.support.random_models import random_rows


def check_sound(model):
    """It saves, loads again equal, predicts and prints. Here a refusal is a failure too."""
    try:
        assert treespec.loads(treespec.dumps(model)) == model
        for row in random_rows(model, 0, 3):
            predicted = model.predict(row)
            assert model.classes is None or predicted is None or predicted in model.classes
        assert str(treespec.rules(model)) and str(treespec.show(model))
    except treespec.TreespecError as error:
        raise AssertionError(f"accepted at first, and then refused: {error}") from error
    return model
