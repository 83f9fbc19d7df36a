"""How an import is refused."""

from treespec.errors import TreespecError


class SourceError(TreespecError):
    """A model cannot be imported: it is damaged, or cannot be reproduced exactly."""


def unsupported(what: str, remedy: str = "Train the model without it.") -> SourceError:
    return SourceError(f"treespec cannot reproduce {what}. {remedy}")


def check_fitted(source: object, is_fitted: bool) -> None:
    if not is_fitted:
        raise SourceError(f"this {type(source).__name__} is not fitted. Call its fit method first.")
