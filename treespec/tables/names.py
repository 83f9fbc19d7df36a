"""The one matcher of a table's column names to a model's."""

from collections import Counter
from collections.abc import Sequence

from treespec.tables.cells import folded


def name_key(name: str, is_text: bool) -> str:
    """What the spellings of one name share. A space may stand for _, as LightGBM stores it. In a
    text file, case and padding may differ too."""
    return (folded(name) if is_text else name).replace(" ", "_")


def matched_names(names: Sequence[str], wanted: Sequence[str], is_text: bool) -> list[str]:
    """``names``, each respelled as the wanted name that it alone can stand for."""
    if not (absent := set(wanted).difference(names)):
        return list(names)
    spare = set(names).difference(wanted)
    keys = {name: name_key(name, is_text) for name in absent | spare}
    n_alike = Counter(keys.values())
    spelling = {keys[name]: name for name in absent if n_alike[keys[name]] == 2}
    return [spelling.get(keys[name], name) if name in spare else name for name in names]
