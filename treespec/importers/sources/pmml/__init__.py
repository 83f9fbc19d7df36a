"""PMML: a TreeModel, or a MiningModel of them, read as JPMML-Evaluator scores it."""

from treespec.importers.context import Context
from treespec.importers.errors import SourceError
from treespec.importers.source import File, Imported
from treespec.importers.sources.pmml.derived import inline_functions
from treespec.importers.sources.pmml.document import is_xml, parse
from treespec.importers.sources.pmml.models import read_model
from treespec.importers.sources.pmml.own_chain import take_output_stage
from treespec.importers.sources.pmml.schema import MODEL_REMEDY, check
from treespec.importers.sources.pmml.scopes import Scope


def recognises(source: object) -> bool:
    return isinstance(source, File) and is_xml(source.content)


def read(source: File, context: Context) -> Imported:
    root = parse(source.content)
    models = root.findall("*[MiningSchema]")
    if not models:
        raise SourceError(f"this PMML holds no model. {MODEL_REMEDY}")
    # Of several models, the first that may be scored is the document's.
    model = next((m for m in models if m.get("isScorable") not in ("false", "0")), models[0])
    root[:] = [part for part in root if part is model or part not in models]
    inline_functions(root)
    own_chain = take_output_stage(root, model)
    check(root)
    return Imported(read_model(Scope(root, model), own_chain))
