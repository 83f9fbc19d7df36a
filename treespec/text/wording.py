"""Conditions as people should read them.

An exact condition also says where missing and unlisted values go. If the model never met such
values, the wording leaves them out, and one line ("Assumes ...") says so. The inputs that the
wording does cover are called *expected*.
"""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, cast

from treespec.model import Condition, Feature, Interval, Membership, Model
from treespec.model.condition_texts import condition_texts
from treespec.model.conditions import anything
from treespec.model.floats import number_text
from treespec.model.guards import admitted, is_guarded
from treespec.model.special_values import branches_for_special_values, missing_routed_by_hand
from treespec.model.spelling import OR_MISSING, label_bounds, label_values, name_text

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from treespec.model.arrays import Branches

_MOST_NAMES = 4


class Wording:
    """How the conditions of one model, or of several that are compared, are put to people.

    Missing values are spelled out for features that are ``seen_missing``, have a branch for them
    alone, or are split where no training rows were counted, as in a tree that was written by hand.
    They never are for ``required`` features. Unlisted values are spelled out for features that
    have a branch for them alone.
    """

    def __init__(self, *models: Model) -> None:
        self._phrases: dict[Condition, str] = {}
        self._features = [feature for model in models for feature in model.used_features]
        self._with_missing = {feature.name for feature in self._features if feature.seen_missing}
        self._with_unlisted: set[str] = set()
        for tree in (tree for model in models for tree in model.trees):
            self._with_missing |= missing_routed_by_hand(tree)
            for condition in branches_for_special_values(tree):
                names = self._with_unlisted if condition.takes_values else self._with_missing
                names.add(condition.feature.name)
        # Rows that every model turns away take no branch, whatever the branches say.
        required = ({f.name for f in model.used_features if f.required} for model in models)
        self._required: set[str] = set.intersection(*required) if models else set()
        self._with_missing -= self._required

    def spell_out(self, feature: Feature, *, missing: bool, unlisted: bool) -> None:
        """Also say where these values of a feature go, as when a table that is counted has some."""
        if missing and feature.name not in self._required:
            self._with_missing.add(feature.name)
        if unlisted:
            self._with_unlisted.add(feature.name)
        self._phrases.clear()

    def expected(self, feature: Feature) -> Condition:
        """All numbers or listed values, with missing and unlisted ones if those are spelled out."""
        has_missing = feature.name in self._with_missing
        if feature.is_category:
            has_unlisted = feature.name in self._with_unlisted
            return Membership(feature, feature.all_values_mask, has_unlisted, has_missing)
        return anything(feature).with_missing(has_missing)

    def is_expected(self, conditions: Iterable[Condition]) -> bool:
        """Whether some row passes ``conditions``, a region, and keeps to the assumption."""
        return not any(c.intersect(self.expected(c.feature)).is_empty for c in conditions)

    def plain(self, condition: Condition) -> Condition | None:
        """The shortest condition that takes the same expected inputs; None if it takes them all.

        A condition that takes unexpected inputs alone stays as it is.
        """
        feature = condition.feature
        is_bounded = condition.takes_values and not condition.takes_all_values
        if is_bounded and feature.is_plain_number:
            return (
                condition if feature.name in self._with_missing else condition.with_missing(False)
            )
        expected = self.expected(feature)
        taken = condition.intersect(expected)
        if taken.is_empty:
            return condition
        if taken == expected:
            return None
        if isinstance(taken, Membership) and taken.feature.name not in self._with_unlisted:
            # "Not in" takes unlisted values, so it is said only where they really go.
            is_shorter = 2 * taken.mask.bit_count() > len(feature.values) and not taken.bounds
            may_negate = not feature.has_unlisted or cast(Membership, condition).unlisted
            return taken._replace(unlisted=is_shorter and may_negate)
        return taken

    def phrases(self, conditions: Iterable[Condition]) -> list[str]:
        """What there is to say of a region: one phrase for each feature that matters."""
        return list(filter(None, map(self.phrase, conditions)))

    def phrase(self, condition: Condition) -> str:
        """The plain condition's text; empty if there is nothing to say."""
        if (text := self._phrases.get(condition)) is None:
            text = self._phrases[condition] = str(self.plain(condition) or "")
        return text

    def phrase_each(self, conditions: Sequence[Condition | None]) -> list[str]:
        """``phrase`` for each condition, and "" for each None, in a fraction of the time."""
        return condition_texts(conditions, self._with_missing, other_text=self.phrase)

    def phrase_branches(self, branches: "Branches") -> "NDArray[Any]":
        """``phrase_each`` for conditions that are arrays. It gives an array of strings."""
        import numpy as np

        from treespec.model.branch_texts import branch_texts, strings

        features = branches.features
        is_number = np.array([feature.is_plain_number for feature in features] + [False])
        says_missing = np.array([f.name in self._with_missing for f in features] + [False])
        is_bound = branches.is_bounded & is_number[branches.feature]
        bounds = branches.take(is_bound)
        bounds.takes_missing[~says_missing[bounds.feature]] = False
        phrases = np.full(len(is_bound), "", object)
        phrases[is_bound] = branch_texts(bounds)
        is_other = ~is_bound & (branches.feature >= 0)
        conditions, choices = branches.take(is_other).distinct()
        phrases[is_other] = strings([*map(self.phrase, conditions)])[choices]
        return phrases

    def edge_label(self, condition: Condition, is_exact: bool = False) -> str:
        """The plain condition without its feature, for an edge below a card that names that.

        With ``is_exact``, the label says where unexpected inputs go too.
        """
        said = condition if is_exact else self.plain(condition)
        if said is None:
            return "any"
        if not said.takes_values:
            return "missing"
        if said.takes_all_values:
            return "any" if said.missing else "not missing"
        if isinstance(said, Interval):
            label = label_bounds(said.low, said.high)
        elif bounds := said.bounds:
            low, high = bounds
            label = label_bounds(
                None if low is None else (low, False), None if high is None else (high, True)
            )
        elif not said.unlisted:
            label = label_values(said.values, negated=False)
        elif is_exact or said.feature.name in self._with_unlisted or len(said.excluded) == 1:
            label = label_values(said.excluded, negated=True)
        else:
            label = "any other"  # The edges beside this one name the values.
        return f"{label}\nor missing" if said.missing else label

    def says_missing(self, condition: Condition) -> bool:
        """Whether the condition takes missing values, and people are told so."""
        return condition.missing and condition.feature.name in self._with_missing

    @property
    def assumption(self) -> str:
        """One line on what the phrases leave unsaid; empty if they leave nothing."""
        features = [feature for feature in self._features if feature.name not in self._required]
        names = list(dict.fromkeys(feature.name for feature in features))
        complete = [name for name in names if name not in self._with_missing]
        spelled = [name for name in names if name in self._with_missing]
        assumed = []
        if complete and not spelled:
            assumed.append("no missing values")
        elif len(complete) > len(spelled):
            assumed.append(f"no missing values except in {_listed(spelled)}")
        elif complete:
            assumed.append(f"no missing values in {_listed(complete)}")
        open_categories = [f.name for f in features if f.has_unlisted and not f.listed_only]
        if not self._with_unlisted.issuperset(open_categories):
            assumed.append("no new categories")
        sentences = [f"Assumes {', and '.join(assumed)}."] if assumed else []
        return " ".join(sentences + self._missing_numbers() + self._admitted_rows())

    def _admitted_rows(self) -> list[str]:
        needs = dict.fromkeys(_admitted_text(f) for f in self._features if is_guarded(f))
        return [f"There is a prediction only where {conjunction(list(needs))}."] if needs else []

    def _missing_numbers(self) -> list[str]:
        names_by_range: dict[tuple[float, float], dict[str, None]] = {}
        for feature in self._features:
            if feature.missing_range is not None:
                names_by_range.setdefault(feature.missing_range, {})[feature.name] = None
        return [
            f"In {_listed(list(names))}, {' to '.join(dict.fromkeys(map(number_text, span)))} "
            "counts as missing."
            for span, names in names_by_range.items()
        ]


def conjunction(phrases: list[str]) -> str:
    """The phrases on one line, with brackets where "or" would otherwise meet "and"."""
    if len(phrases) > 1:
        phrases = list(map(bracketed, phrases))
    return " and ".join(phrases)


def bracketed(phrase: str) -> str:
    """The phrase as it stands beside others."""
    return f"({phrase})" if phrase.endswith(OR_MISSING) else phrase


def _admitted_text(feature: Feature) -> str:
    condition = admitted(feature)
    if isinstance(condition, Membership) and len(feature.values) > _MOST_NAMES:
        return f"{name_text(feature.name)} has a listed value{OR_MISSING * condition.missing}"
    return str(condition)


def _listed(names: list[str]) -> str:
    shown = [name_text(name) for name in names[:_MOST_NAMES]]
    if len(names) > _MOST_NAMES:
        shown[-1] = f"{len(names) - _MOST_NAMES + 1} more"
    return " and ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))
