"""Pickles, and the failures of those that another release of scikit-learn wrote."""

import io
import re
import warnings
from collections.abc import Callable
from importlib import metadata

from treespec.errors import OptionError, brief
from treespec.importers.errors import SourceError
from treespec.importers.source import File
from treespec.model import Model

# A compressed pickle shows only in its name.
_NAME = re.compile(r"\.(pkl|pickle|joblib|sav)(\.(z|gz|bz2|xz|lzma))?$", re.IGNORECASE)
_START = b"\x80"
_RELEASE = re.compile(rb"(?s)_sklearn_version.{1,12}?(\d+\.\d+(?:\.\d+)?)")
_OLDEST_SUPPORTED = (1, 6)
_MOVE_THE_MODEL = (
    "Fit the model again with a current release, or write it as PMML where it was made "
    "(with sklearn2pmml) and import that."
)


def is_pickle(file: File) -> bool:
    return file.content.startswith(_START) or bool(_NAME.search(file.path))


def import_pickle(file: File, is_trusted: bool, convert: Callable[[object], Model]) -> Model:
    """Load the pickle and ``convert`` what it holds."""
    if not is_trusted:
        raise SourceError(
            "this is a pickle, and loading one runs whatever code it holds. If you trust where "
            "it came from, pass --trust-pickle (in Python, trust_pickle=True)."
        )
    import joblib

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            source = joblib.load(io.BytesIO(file.content))
        except Exception as error:
            if release := _other_release(file, caught):
                raise _from_other_release(release, error) from error
            raise SourceError(
                f"the pickle does not load ({type(error).__name__}: {error}). "
                f"{_remedy_for_loading(error)}"
            ) from error
    _refuse_bundle(source)
    try:
        model = convert(source)
    except OptionError:
        raise
    except Exception as error:
        if release := _other_release(file, caught):
            raise _from_other_release(release, error) from error
        raise
    for message in {str(warning.message): warning.message for warning in caught}.values():
        warnings.warn(message, stacklevel=2)
    return model


def _remedy_for_loading(error: Exception) -> str:
    """A pickle holds only the names of functions and classes, which must be importable."""
    if "__main__" in str(error):
        return (
            "It names a function or class of the script or notebook that saved it. Call "
            "treespec.import_model there, or move that code to a module and save the model again."
        )
    remedy = "Install the libraries that made it, in the same versions."
    if "sklearn" in str(error):
        return f"{remedy} Was that scikit-learn before 1.6? {_MOVE_THE_MODEL}"
    if isinstance(error, ModuleNotFoundError):
        return f"{remedy} If the module is your own, add its folder to PYTHONPATH."
    return remedy


def _refuse_bundle(source: object) -> None:
    """Models are often pickled in a dict or a tuple, together with a scaler or column names."""
    if not isinstance(source, dict | list | tuple):
        return
    for key, part in source.items() if isinstance(source, dict) else enumerate(source):
        if hasattr(part, "predict"):
            raise SourceError(
                f"the pickle holds a {type(source).__name__}, with a {type(part).__name__} at "
                f"[{brief(key)}]. Save that model by itself, or in a Pipeline with any steps "
                "that come before it."
            )


def _other_release(file: File, caught: list[warnings.WarningMessage]) -> str | None:
    """The release of scikit-learn that wrote the pickle, unless it is the one installed."""
    for warning in caught:
        if release := getattr(warning.message, "original_sklearn_version", None):
            return str(release)
    # Loading may fail before scikit-learn gets to warn.
    if (found := _RELEASE.search(file.content)) is None:
        return None
    try:
        installed = metadata.version("scikit-learn")
    except metadata.PackageNotFoundError:
        installed = ""
    return None if installed.startswith(found[1].decode()) else found[1].decode()


def _from_other_release(release: str, error: Exception) -> SourceError:
    if tuple(map(int, re.findall(r"\d+", release)[:2])) < _OLDEST_SUPPORTED:
        return SourceError(
            f"this pickle is from scikit-learn {release}, and treespec needs 1.6 or later. "
            f"{_MOVE_THE_MODEL} It failed with: {error}"
        )
    if isinstance(error, ModuleNotFoundError) and error.name == "sklearn":
        return SourceError(
            f"this pickle needs scikit-learn. Install it: pip install scikit-learn=={release}"
        )
    return SourceError(
        f"{str(error).rstrip('.')}. This pickle is from another release of scikit-learn than the "
        f"one installed. If that is the cause, pip install scikit-learn=={release}"
    )
