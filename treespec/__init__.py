"""Decision trees that people can read, review in git and run anywhere.

    model = treespec.fit(frame, target="approved")  # or fit(X, y), or import_model(estimator)
    print(treespec.rules(model))
    model.predict(new_rows)
    treespec.save(model, "tree.yaml")

A table is a DataFrame, a file's path, a dict of columns, a list of dicts, or an array of rows.
Each public name is imported on first use, so that a job pays only for the libraries it needs.
"""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

_NAMES_BY_MODULE = {
    "errors": ["TreespecError"],
    "model": ["Combine", "Feature", "Model", "Tree"],
    "spec": ["dumps", "load", "loads", "save"],
    "tables.sources": ["read_table"],
    "learning.fitting": ["fit"],
    "learning.report": ["fit_report"],
    "learning.split_gains": ["explain_fit"],
    "explanations.contributions": ["explain"],
    "explanations.counterfactuals": ["counterfactual"],
    "explanations.paths": ["explain_paths"],
    "explanations.importances": ["importances"],
    "learning.pruning_paths": ["pruning_path"],
    "learning.distilling": ["distill"],
    "learning.tuning": ["tune"],
    "learning.updating": ["update"],
    "learning.estimators": ["TreeClassifier", "TreeRegressor"],
    "prediction.evaluation": ["evaluate"],
    "importers.importing": ["import_model"],
    "importers.nested_dict": ["to_dict"],
    "prediction.cases": ["cases"],
    "review.simplify": ["simplify"],
    "review.merge_report": ["merge"],
    "codegen": ["export"],
    "review": ["check", "diff"],
    "rule_lists": ["rules", "segments", "show"],
    "pictures": ["render", "to_dot"],
}
_MODULE_OF = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names}
# The estimators need an extra, which neither `import *` nor help() may count on.
__all__ = sorted(name for name, module in _MODULE_OF.items() if module != "learning.estimators")

if TYPE_CHECKING:
    from treespec.codegen import export as export
    from treespec.errors import TreespecError as TreespecError
    from treespec.explanations.contributions import explain as explain
    from treespec.explanations.counterfactuals import counterfactual as counterfactual
    from treespec.explanations.importances import importances as importances
    from treespec.explanations.paths import explain_paths as explain_paths
    from treespec.importers.importing import import_model as import_model
    from treespec.importers.nested_dict import to_dict as to_dict
    from treespec.learning.distilling import distill as distill
    from treespec.learning.estimators import TreeClassifier as TreeClassifier
    from treespec.learning.estimators import TreeRegressor as TreeRegressor
    from treespec.learning.fitting import fit as fit
    from treespec.learning.pruning_paths import pruning_path as pruning_path
    from treespec.learning.report import fit_report as fit_report
    from treespec.learning.split_gains import explain_fit as explain_fit
    from treespec.learning.tuning import tune as tune
    from treespec.learning.updating import update as update
    from treespec.model import Combine as Combine
    from treespec.model import Feature as Feature
    from treespec.model import Model as Model
    from treespec.model import Tree as Tree
    from treespec.pictures import render as render
    from treespec.pictures import to_dot as to_dot
    from treespec.prediction.cases import cases as cases
    from treespec.prediction.evaluation import evaluate as evaluate
    from treespec.review import check as check
    from treespec.review import diff as diff
    from treespec.review.merge_report import merge as merge
    from treespec.review.simplify import simplify as simplify
    from treespec.rule_lists import rules as rules
    from treespec.rule_lists import segments as segments
    from treespec.rule_lists import show as show
    from treespec.spec import dumps as dumps
    from treespec.spec import load as load
    from treespec.spec import loads as loads
    from treespec.spec import save as save
    from treespec.tables.sources import read_table as read_table
else:

    def __getattr__(name: str) -> Any:
        if name not in _MODULE_OF:
            raise AttributeError(f"module 'treespec' has no attribute {name!r}")
        value = getattr(importlib.import_module(f"treespec.{_MODULE_OF[name]}"), name)
        globals()[name] = value
        return value


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
