"""A check that the public functions share."""

from treespec.errors import OptionError
from treespec.model import Model


def check_model(model: object) -> None:
    """A path or another library's estimator is an easy thing to pass by mistake."""
    if not isinstance(model, Model):
        raise OptionError(
            f"expected a Model, not {type(model).__name__}. "
            "Make one with load, fit or import_model."
        )
