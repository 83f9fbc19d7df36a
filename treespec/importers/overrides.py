"""Refusing a user's subclass, or a patched object, that does not predict as its library does."""

from treespec.importers.errors import unsupported

_LIBRARIES = {"sklearn", "imblearn", "xgboost", "lightgbm", "catboost", "pyspark"}
# What a prediction passes through. Methods that only train or inspect may be overridden freely.
_PREDICTING = (
    *("predict", "predict_proba", "decision_function", "inplace_predict", "transform"),
    *("_predict", "_raw_predict", "_transform", "_iter", "_hstack"),
    *("_validate_X_predict", "_validate_input", "_preprocess_X", "_check_X"),
)


def refuse_overrides(source: object) -> None:
    """Raise SourceError if code from outside the source's library takes part in its predictions.

    No test rows can show that such code is harmless, since it may act on any row.
    """
    if (method := overridden(source)) is None:
        return
    name = type(source).__name__
    remedy = "Import the library's own class, and apply that code around the spec."
    if method in vars(source):
        raise unsupported(f"this {name}, whose {method} method has been replaced", remedy)
    raise unsupported(f"{name}, which has its own {method} method", remedy)


def overridden(source: object) -> str | None:
    """A method of the source's library that takes part in predictions, and has been replaced."""
    for method in _PREDICTING:
        owners = [kind for kind in type(source).__mro__ if method in vars(kind)]
        in_library = [kind for kind in owners if kind.__module__.partition(".")[0] in _LIBRARIES]
        if in_library and (method in vars(source) or owners[0] is not in_library[0]):
            return method
    return None
