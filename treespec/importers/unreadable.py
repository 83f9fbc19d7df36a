"""Naming a file that no reader takes or can finish, and saying how to get one that imports."""

import json
import re

from treespec.errors import brief, shortened

# What a reader raises on a file of its kind that lacks the structure which it takes on trust.
STRUCTURE_ERRORS = (
    LookupError,
    ValueError,
    TypeError,
    AttributeError,
    ArithmeticError,
    RecursionError,
)

_SAVE_XGBOOST = 'Save the model with save_model("model.json").'
_SAVE_LIGHTGBM = 'Save the Booster with save_model("model.txt").'
_START = rb"\A(?:\xef\xbb\xbf)?\s*"
_KINDS = (
    (
        rb"(?m)^(?:\xef\xbb\xbf)?treespec: \d",
        "this is already a spec. The other commands take it as it is, and so does treespec.load.",
    ),
    (
        rb"\Aversion https://git-lfs",
        "this is a Git LFS pointer, not the model. Fetch the file with git lfs pull.",
    ),
    (
        rb"\A(?:\x1f\x8b|PK\x03\x04|BZh\d|\xfd7zXZ)",
        "this file is compressed. Unpack it first or, if it is a pickle, end its name in .joblib.",
    ),
    (
        # Not every release starts it with "binf". All name the booster after its length.
        rb"(?s)\A(?:binf|.{100,300}\x00{7}(?:gbtree|dart|gblinear))",
        "this is XGBoost's old binary format. Convert it with a release that still reads it, "
        "such as pip install xgboost==3.0.5: "
        'xgboost.Booster(model_file="old.model").save_model("model.json").',
    ),
    (
        _START + rb'(?:\[\s*"?\s*)?\{\s*\\?"nodeid',
        f"this is a JSON dump of XGBoost's trees, without base score or objective. {_SAVE_XGBOOST}",
    ),
    (
        _START + rb"(?:booster\[0\]:|0:\[|0:leaf=)",
        f"this is a text dump of XGBoost's trees, without base score or objective. {_SAVE_XGBOOST}",
    ),
    (
        rb'\A(?:CONFIG-offset:|\{L\x00{7}\x06Config|\{\s*"Config"\s*:)',
        f"this is a snapshot of XGBoost's memory, as xgb.serialize writes it. {_SAVE_XGBOOST}",
    ),
    (
        rb'"(?:generic_param|learner_train_param)"\s*:',
        f"these are XGBoost's settings, from save_config, with no trees. {_SAVE_XGBOOST}",
    ),
    (
        _START + rb'\{\s*"name"\s*:\s*"tree"',
        f"this is LightGBM's dump_model, which LightGBM itself cannot load. {_SAVE_LIGHTGBM}",
    ),
)
_UNKNOWN = (
    "this is not a whole model file of a known kind. Pass what XGBoost, LightGBM or "
    "CatBoost write with save_model (not a dump), PMML, a nested dict or rules as JSON, a pickle, "
    "or a decision table whose name ends in .csv, .tsv or .xlsx."
)


def why_unreadable(content: bytes) -> str:
    if not content.strip():
        return "this is not a whole model file: it is empty. Save or copy it again."
    for pattern, reason in _KINDS:
        if re.search(pattern, content[:4096]):
            return reason
    return _why_not_json(content) or _UNKNOWN


def why_misshapen(error: Exception) -> str:
    """What one of ``STRUCTURE_ERRORS`` says about the file."""
    if isinstance(error, KeyError) and error.args and isinstance(error.args[0], str):
        return f"it has no entry {brief(error.args[0])}"
    if isinstance(error, LookupError):
        return "it refers to a part of itself that is not there"
    if isinstance(error, RecursionError):
        return "its entries are nested too deeply"
    if isinstance(error, ArithmeticError):
        return "one of its numbers is out of range"
    if found := re.search(r"(?:with base 10|string to float): (.*)", str(error)):
        return f"{shortened(found[1])} stands where a number should be"
    if str(error).startswith("zip()"):
        return "two of its lists that belong together differ in length"
    return "one of its entries is empty, or holds the wrong kind of value"


def _why_not_json(content: bytes) -> str | None:
    """What is wrong with a file that starts as a JSON object."""
    if not content[:4096].decode(json.detect_encoding(content), "ignore").lstrip().startswith("{"):
        return None
    try:
        json.loads(content)
    except UnicodeDecodeError:
        return "this JSON is not UTF-8 text. Save it as UTF-8."
    except (ValueError, RecursionError) as error:
        return (
            f"this is not a whole model file: its JSON is cut short or damaged ({error}). "
            "Correct it, or save or copy it again."
        )
    return None
