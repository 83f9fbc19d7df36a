"""The model: one tree or an ensemble, with its features and classes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from operator import is_
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from treespec.errors import ModelError, brief
from treespec.model.combine import Combine
from treespec.model.features import Feature, Value, check_text, plain_values
from treespec.model.guards import guarded_tree, is_guarded
from treespec.model.outputs import Outputs
from treespec.model.tree import Header, Tree
from treespec.model.weighting import class_weights_of

if TYPE_CHECKING:
    from treespec.prediction.scorer import Scorer


@dataclass(frozen=True, init=False)
class Model:
    """An immutable model. ``dataclasses.replace`` makes a changed copy.

    ``classes`` is None for regression, and ``combine`` is None for a single tree. ``features``
    maps names to features in their declared order, which is also the column order of an array.
    """

    trees: tuple[Tree, ...]
    features: Mapping[str, Feature]
    classes: tuple[Value, ...] | None
    target: str | None
    combine: Combine | None
    training: Mapping[str, Any]
    note: str | None

    def __init__(
        self,
        trees: Tree | Iterable[Tree],
        features: Iterable[Feature] | Mapping[str, Feature] | None = None,
        classes: Iterable[Value] | None = None,
        target: str | None = None,
        combine: Combine | None = None,
        training: Mapping[str, Any] | None = None,
        note: str | None = None,
        *,
        check: bool = True,
    ) -> None:
        """``check=False`` skips checking each leaf, for callers that already have."""
        all_trees = (trees,) if isinstance(trees, Tree) else tuple(trees)
        if not all_trees or (len(all_trees) > 1 and combine is None):
            raise ModelError("a model is one tree, or several with combine to say how they add up.")
        if features is None:
            features = {name: f for tree in all_trees for name, f in tree.features.items()}
        for what, text in (("the target", target), ("the note", note)):
            if text is not None:
                check_text(text, what)
        vars(self).update(
            trees=all_trees,
            features=_by_name(features.values() if isinstance(features, Mapping) else features),
            classes=None if classes is None else plain_values(classes, "the classes"),
            target=target,
            combine=combine,
            training=MappingProxyType(dict(training or {})),
            note=note,
        )
        if check:
            all_trees = tuple(map(self._checked, all_trees))
        header = Header(self.features, self.classes, target, self.training, note)
        vars(self)["trees"] = tuple(tree.with_header(header) for tree in all_trees)

    @property
    def tree(self) -> Tree:
        """The only tree."""
        if len(self.trees) > 1:
            raise ModelError(f"this model has {len(self.trees)} trees. Pick one from .trees.")
        return self.trees[0]

    @cached_property
    def outputs(self) -> Outputs:
        by_class = any(tree.output is not None for tree in self.trees)
        return Outputs(self.classes, self.combine, by_class)

    @cached_property
    def divisors(self) -> tuple[int, ...]:
        """What each raw score is divided by: the trees that feed it, unless they are summed."""
        if self.combine is None or self.combine.method == "sum":
            return (1,) * self.outputs.width
        fed = [tree.output for tree in self.trees]
        labels = (self.classes or (None,))[: self.outputs.width]
        return tuple(max(1, sum(output in (None, label) for output in fed)) for label in labels)

    @cached_property
    def used_features(self) -> tuple[Feature, ...]:
        """The features that can decide a row's prediction, in declared order. Rows need only
        these."""
        tested = {name for tree in self.trees for name in tree.features}
        return tuple(f for name, f in self.features.items() if name in tested or is_guarded(f))

    @cached_property
    def guarded(self) -> "Model":
        """The model whose trees alone decide: ``required``, ``listed_only`` and ``range`` have
        become splits at the top of the first."""
        guarding = [feature for feature in self.features.values() if is_guarded(feature)]
        if not guarding:
            return self
        trees = (guarded_tree(self.trees[0], guarding), *self.trees[1:])
        parts = (self.classes, self.target, self.combine, self.training, self.note)
        lowered = Model(trees, self.features, *parts, check=False)
        vars(lowered)["guarded"] = lowered
        return lowered

    @cached_property
    def class_weights(self) -> tuple[float, ...] | None:
        """Each class's weight in training, where that alone made the leaves' counts weighted."""
        return class_weights_of(self)

    def predict(self, rows: Any, *, threads: int | None = None) -> Any:
        """The class or number for each row, as an array; for one row given as a dict, just that.

        A frame's columns go by name and an array's by position. A row that gets no prediction
        has None, or NaN in an array of predicted numbers. Unlisted categories are logged.
        """
        return self.scorer.users_predict(rows, threads)

    def predict_proba(self, rows: Any, *, threads: int | None = None) -> Any:
        """Each row's probabilities in class order, shape (rows, classes); NaN for no prediction."""
        return self.scorer.users_predict_proba(rows, threads)

    def apply(self, rows: Any, *, threads: int | None = None) -> Any:
        """Each row's leaf, numbered from 1 in pre-order, or 0 if it reaches none.

        The shape is (rows,) for a single tree, and (rows, trees) for an ensemble. One row given
        as a dict gets just its own entry.
        """
        from treespec.prediction.scorer import leaf_numbers

        return leaf_numbers(self, rows, threads)

    @cached_property
    def scorer(self) -> "Scorer":
        from treespec.prediction.scorer import Scorer

        return Scorer(self.guarded)

    def _checked(self, tree: Tree) -> Tree:
        self.outputs.first_output(tree.output)
        for name, feature in tree.features.items():
            if self.features.get(name) is not feature and self.features.get(name) != feature:
                raise ModelError(
                    f"a tree tests {brief(name)}, which the model's features lack or declare "
                    "differently. Build the tree with the model's features."
                )
        given = [leaf for _, leaf in tree.leaves()]
        checked = [self.outputs.checked(leaf, tree.output) for leaf in given]
        return tree if all(map(is_, given, checked)) else tree.with_leaves(checked)

    def _repr_svg_(self) -> str:
        """A notebook shows the model as its picture."""
        from treespec.pictures import notebook_svg

        return notebook_svg(self)

    def __reduce__(self) -> tuple[Any, ...]:
        parts = (self.classes, self.target, self.combine, dict(self.training), self.note)
        return partial(Model, check=False), (self.trees, dict(self.features), *parts)

    def __hash__(self) -> int:
        return hash((self.trees, self.classes))

    def __repr__(self) -> str:
        leaves = sum(tree.n_leaves for tree in self.trees)
        size = f"trees={len(self.trees)}" if self.combine else f"depth={self.tree.depth}"
        return f"<Model target={self.target!r} leaves={leaves} {size}>"


def _by_name(features: Iterable[Feature]) -> Mapping[str, Feature]:
    by_name: dict[str, Feature] = {}
    for feature in features:
        if by_name.setdefault(feature.name, feature) is not feature:
            raise ModelError(f"two features are named {brief(feature.name)}. Rename one.")
    return MappingProxyType(by_name)
