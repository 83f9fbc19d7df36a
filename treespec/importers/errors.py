"""How an import is refused."""

from treespec.errors import TreespecError

DATA_OPTION = "--data (in Python, data=)"
PASS_DATA = f"Pass the training table with {DATA_OPTION}."
PASS_CODES = (
    "If the rows that you give the model hold the codes themselves, pass --category-codes "
    "(in Python, category_codes=True)."
)
CODES_DO_NOT_APPLY = (
    "--category-codes (in Python, category_codes=) is for a model that has categories but does "
    "not keep their names. Leave it out."
)


class SourceError(TreespecError):
    """A model cannot be imported: it is damaged, or cannot be reproduced exactly."""


class NeedsProbing(SourceError):
    """A pipeline that cannot be folded from its steps' attributes, but perhaps by running them."""


def unsupported(what: str, remedy: str = "Train the model without it.") -> SourceError:
    return SourceError(f"treespec cannot reproduce {what}. {remedy}")


def damaged(what: str) -> SourceError:
    return SourceError(
        f"the model is damaged or incomplete ({what}). Save it again from the program that made it."
    )


def check_fitted(source: object, is_fitted: bool) -> None:
    if not is_fitted:
        raise SourceError(f"this {type(source).__name__} is not fitted. Call its fit method first.")
