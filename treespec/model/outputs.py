"""What a model's leaves must hold, and what each adds to the raw scores."""

import math
from dataclasses import dataclass
from functools import cached_property

from treespec.errors import ModelError, brief, suggest
from treespec.model.calibration import Calibration, PiecewiseCalibration
from treespec.model.combine import Combine
from treespec.model.features import Value, plain_value
from treespec.model.leaves import ClassLeaf, Leaf, NoPrediction, ScoreLeaf, ValueLeaf, check_size

_PROBA_SLACK = 0.01
_REGRESSION_LINKS = ("identity", "sigmoid", "exp", "expm1", "signed_square")
_CLASS_LINKS = ("sigmoid", "softmax", "step")
_UNCHANGED = PiecewiseCalibration(scores=(0, 1), probabilities=(0, 1))


@dataclass(frozen=True)
class Outputs:
    """The output side of a model. A single tree has no ``combine``; regression has no classes."""

    classes: tuple[Value, ...] | None
    combine: Combine | None
    has_class_trees: bool = False

    def __post_init__(self) -> None:
        if self.classes is not None and not self.classes:
            raise ModelError("classes is empty. List the classes, or leave it out for regression.")
        if self.combine is None:
            return
        combine = self.combine
        if combine.calibration is not None:
            is_two_class = len(self.classes or ()) == 2 and not self.has_class_trees
            is_scored_vote = combine.method == "vote" and self.leaf_type is ScoreLeaf
            if not is_two_class or is_scored_vote or combine.link not in ("identity", "sigmoid"):
                raise ModelError(
                    "calibration needs two classes, trees without output, and link identity or "
                    "sigmoid. Remove it."
                )
        elif self.classes is None:
            if combine.method == "vote" or combine.link not in _REGRESSION_LINKS:
                raise ModelError(f"{combine.method} with {combine.link} needs classes. List them.")
        elif self.leaf_type is ScoreLeaf:
            links = _CLASS_LINKS if len(self.classes) == 2 else _CLASS_LINKS[:2]
            if combine.method == "vote" or combine.link not in links:
                raise ModelError(
                    f"scores become classes by method sum or mean, with link {' or '.join(links)}."
                )
        if combine.base and len(combine.base) != self.width:
            raise ModelError(f"base has {len(combine.base)} numbers, but needs {self.width}.")
        is_sigmoid = self.is_binary_score and combine.link == "sigmoid"
        if combine.threshold != 0.5 and not (is_sigmoid or self.calibration):
            raise ModelError(
                "threshold needs two classes, and a forest without ties: earliest, link: sigmoid "
                "or a calibration. Remove it."
            )

    @cached_property
    def calibration(self) -> Calibration | None:
        """The map to the probability that is compared with ``threshold``, if that is how the class
        is decided. A forest that only has a threshold gets a map that changes nothing."""
        combine = self.combine
        if combine is None:
            return None
        is_forest = self.leaf_type is ClassLeaf and not self.has_ordered_votes
        if is_forest and len(self.classes or ()) == 2 and combine.threshold != 0.5:
            return combine.calibration or _UNCHANGED
        return combine.calibration

    @cached_property
    def leaf_type(self) -> type[Leaf]:
        combine = self.combine
        if combine and (
            combine.method == "sum" or combine.link != "identity" or combine.scale != 1
        ):
            return ScoreLeaf
        return ValueLeaf if self.classes is None else ClassLeaf

    @cached_property
    def is_binary_score(self) -> bool:
        """Whether two classes share one output, which is the second class's."""
        if self.combine is None or self.classes is None or self.has_class_trees:
            return False
        if self.combine.calibration is not None:
            return self.leaf_type is ScoreLeaf
        return len(self.classes) == 2 and self.combine.link in ("sigmoid", "step")

    @cached_property
    def has_ordered_votes(self) -> bool:
        """Whether the class hangs on which trees voted for it, and not only on the raw scores."""
        return self.combine is not None and self.combine.ties == "earliest"

    @cached_property
    def width(self) -> int:
        """How many raw scores a row has."""
        return 1 if self.classes is None or self.is_binary_score else len(self.classes)

    @cached_property
    def class_codes(self) -> dict[Value, int]:
        return {label: code for code, label in enumerate(self.classes or ())}

    def first_output(self, output: Value | None) -> int:
        """The raw score at which the leaves of a tree with this ``output`` start to add."""
        if output is None:
            return 0
        if self.leaf_type is not ScoreLeaf or self.classes is None:
            raise ModelError("output is for trees that add a score to one class. Remove it.")
        return self._code_of(output)

    def scores(self, leaf: Leaf) -> tuple[float, ...]:
        """What a leaf adds to the raw scores, from its tree's first output on. In a single tree
        these are the probabilities, or the predicted number. No prediction has none."""
        if isinstance(leaf, NoPrediction):
            return ()
        if isinstance(leaf, ScoreLeaf):
            return leaf.score
        if isinstance(leaf, ValueLeaf):
            return (leaf.predict,)
        if self.combine and self.combine.method == "vote":
            leaf = ClassLeaf(leaf.predict)
        return leaf.probabilities(self.classes or ())

    def checked(self, leaf: Leaf, output: Value | None = None) -> Leaf:
        """The leaf as this model holds it; ModelError if it does not belong here."""
        check_size(leaf.rows, leaf.weight)
        if isinstance(leaf, NoPrediction):
            return leaf
        if isinstance(leaf, ClassLeaf) and self.leaf_type is ValueLeaf:
            if isinstance(leaf.predict, str | bool | None) or leaf.counts or leaf.proba:
                raise ModelError("this leaf names a class, but the model has none. List classes.")
            leaf = ValueLeaf(float(leaf.predict), leaf.rows, leaf.weight, leaf.note)
        if not isinstance(leaf, self.leaf_type):
            key = "score" if self.leaf_type is ScoreLeaf else "predict"
            raise ModelError(f"the leaves of this model must hold {key}.")
        if isinstance(leaf, ClassLeaf):
            return self._checked_class_leaf(leaf)
        scores = self.scores(leaf)
        if len(scores) != (needed := self.width if output is None else 1):
            raise ModelError(
                f"score has {len(scores)} numbers, but needs {needed}. "
                "A tree that feeds one class names it with output."
            )
        if not all(map(math.isfinite, scores)):
            raise ModelError("a leaf's number must be finite.")
        mean = leaf.mean if isinstance(leaf, ValueLeaf) else None
        if mean is not None and (self.combine or not math.isfinite(mean)):
            raise ModelError("mean must be a finite number, in a single tree. Remove it.")
        return leaf

    def _checked_class_leaf(self, leaf: ClassLeaf) -> ClassLeaf:
        if self.combine and leaf.counts is not None and leaf.proba is not None:
            raise ModelError("a leaf of an ensemble has counts or proba, not both. Remove proba.")
        for key, given in (("counts", leaf.counts), ("proba", leaf.proba)):
            if given is None:
                continue
            if len(given) != self.width or not (min(given) >= 0 and sum(given) < math.inf):
                raise ModelError(f"{key} needs {self.width} numbers from 0 up, one for each class.")
            if key == "proba" and abs(sum(given) - 1) > _PROBA_SLACK:
                raise ModelError(f"proba adds up to {sum(given):g}, but must add up to 1.")
        by_class = leaf.counts if leaf.proba is None else leaf.proba
        if self.combine and self.combine.method == "mean" and by_class and any(by_class):
            return leaf if leaf.predict is None else leaf._replace(predict=None)
        if leaf.predict is None:
            raise ModelError("this leaf names no class. Add predict.")
        label = (self.classes or ())[self._code_of(leaf.predict)]
        return leaf if type(leaf.predict) is type(label) else leaf._replace(predict=label)

    def _code_of(self, label: Value) -> int:
        if label not in self.class_codes:
            hint = suggest(label, self.class_codes)
            raise ModelError(f"{brief(plain_value(label))} is not one of the classes. {hint}")
        return self.class_codes[label]
