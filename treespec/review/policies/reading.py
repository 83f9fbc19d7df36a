"""Policy text -> statements about one model."""

import json
import os
import re
from collections.abc import Iterable
from dataclasses import replace
from decimal import Decimal

from treespec.errors import ModelError, OptionError, SpecError, brief, suggest
from treespec.files import PathLike, read_bytes
from treespec.model import Condition, Feature, Model, Region, Value
from treespec.model.floats import above, below
from treespec.model.parsing import class_named, infer_features, parse_condition, typed_value
from treespec.model.spelling import NUMBER_PATTERN, quoted, value_text
from treespec.review.policies.claims import (
    Claim,
    Ignores,
    Measure,
    Monotone,
    Predicts,
    ProbabilityBound,
    Statement,
)
from treespec.review.policies.names import other_forms, resembled
from treespec.review.policies.scopes import ScopeReader

MAX_BYTES = 2**20
_MOST_WORDS, _MOST_CHARACTERS = 200, 20_000
_FALLS, _RISES = "falls|decreases", "rises|increases"
_ENCLOSED = re.compile(r'"(?:[^"\\]|\\.)*+"|\[(?:"(?:[^"\\]|\\.)*+"|[^\["\]])*+\]')
_QUOTED = re.compile(r'"(?:[^"\\]|\\.)*+"')
_LIST_SEPARATOR = re.compile(r" *, *(?:(?:and|n?or) +)?| +(?:and|n?or) +", re.I)
_WHEN = re.compile(
    r"(?:when|if) (.+?)(?:,? then|,) +"
    r"(?=(?:always |never )?predict|never use|(?:the )?probability of |[^,]+ never )",
    re.I,
)
_PREDICTS = re.compile(r"(?:always |(never) )?predicts? (?:(at least|at most|one of) )?(.+)", re.I)
_IGNORES = re.compile(r"((?:the )?decision )?never uses? (.+)", re.I)
_PROBABILITY = rf"((?:{NUMBER_PATTERN}) ?%?)"
_BOUNDED = re.compile(
    r"(?:the )?probability of (.+?) (?:is )?(?:always )?"
    rf"(?:(at least|at most|above|below|[<>]=?) ?|between {_PROBABILITY} and ){_PROBABILITY}",
    re.I,
)
_OR = re.compile(r" or (?!missing *$)", re.I)
_MONOTONE = re.compile(
    rf"(?:the )?(probability of )?(.+?) never (?:({_FALLS})|{_RISES}) "
    rf"as (.+) (?:({_RISES})|{_FALLS})",
    re.I,
)
_YES_OR_NO = ({"no", "yes"}, {"n", "y"}, {"false", "true"})


def read_given_policy(policy: "PathLike | Iterable[str] | None", model: Model) -> list[Statement]:
    """``policy`` is a file's path or a list of statements. None is the one that the model's
    ``training`` records, if any."""
    if isinstance(policy, str) and " " in policy and not os.path.exists(policy):
        raise OptionError(
            f"there is no policy file {brief(policy)}. Check the path, or if that is a statement, "
            "pass it in a list."
        )
    if isinstance(policy, str | os.PathLike):
        return read_policy_file(policy, model)
    source = "<policy>"
    if policy is None:
        policy, source = model.training.get("policy"), "the policy in the spec's training"
        if policy is None:
            return []
    lines = list(policy) if isinstance(policy, Iterable) and not isinstance(policy, str) else None
    if lines is None or not all(isinstance(line, str) for line in lines):
        raise OptionError(
            f"the policy is {brief(policy)}, but must be a list of statements, such as "
            "['never uses gender']."
        )
    return read_policy("\n".join(lines), model, source)


def read_policy_file(path: PathLike, model: Model) -> list[Statement]:
    content = read_bytes(path, at_most=MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise SpecError("the policy is over 1 MiB, which is the limit. Split it.", str(path))
    try:
        return read_policy(content.decode("utf-8-sig"), model, str(path))
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise SpecError("this is not UTF-8. Save the policy as UTF-8.", str(path), line) from None


def read_policy(text: str, model: Model, source: str = "<policy>") -> list[Statement]:
    """One statement on each line; blank lines and comments are skipped."""
    statements = []
    values = (value for feature in model.features.values() for value in feature.values)
    names = (model.target, *model.features, *(model.classes or ()), *values)
    with_hash = [name for name in names if isinstance(name, str) and "#" in name]
    for number, line in enumerate(text.splitlines(), 1):
        if sentence := _without_comment(line, with_hash).strip().removeprefix("- "):
            try:
                statements.append(_Reader(model, sentence).statement(number))
            except ModelError as error:
                raise SpecError(str(error), source, number) from None
    if not statements:
        raise SpecError("the policy has no statement. Add one, like: never uses gender", source)
    return statements


def _unquoted(word: str) -> str:
    try:
        return str(json.loads(word)) if word.startswith('"') else word
    except ValueError:
        raise ModelError(f"the quotes in {brief(word)} do not pair up.") from None


def _probability(word: str) -> float:
    """A fraction, or a percentage with its sign."""
    digits = word.removesuffix("%").strip()
    number = float(digits)
    if word.endswith("%") and 0 < number <= 100:
        number = float(Decimal(digits) / 100)  # 7% must be the very float that 0.07 is.
    if not 0 <= number <= 1:
        raise ModelError(f"{brief(word)} is not a probability. Write one like 0.2, or like 20%.")
    return number


def _blanked(text: str) -> str:
    """The text at the same length, with what stands in quotes or brackets hidden."""
    return _ENCLOSED.sub(lambda found: "_" * len(found[0]), text)


def _without_comment(line: str, with_hash: list[str]) -> str:
    """A # after a space starts a comment, unless it is quoted or within one of ``with_hash``."""
    if line.lstrip().startswith("#"):
        return ""
    hidden = _blanked(line[: _MOST_CHARACTERS + 1])
    for name in with_hash:
        hidden = re.sub(rf"(?<!\w){re.escape(name)}(?!\w)", "_" * len(name), hidden)
    return line[: found.start()] if (found := re.search(r"\s#", hidden)) else line


class _Reader:
    """Reads one sentence. Patterns see it with quoted text and lists blanked out."""

    def __init__(self, model: Model, text: str) -> None:
        self.model, self.text = model, text
        is_long = len(text) > _MOST_CHARACTERS
        self.blanked = "" if is_long else _blanked(text)
        if is_long or self.blanked.count(" ") > _MOST_WORDS:
            raise ModelError(
                f"a statement has at most {_MOST_WORDS} words and {_MOST_CHARACTERS:,} characters. "
                "Split this one."
            )
        self.strangers: dict[str, Feature] = {}

    def statement(self, line: int) -> Statement:
        when = _WHEN.match(self.blanked)
        regions = self._regions(*when.span(1)) if when else [Region()]
        claim, *more = self._claims(when.end() if when else 0)
        strangers = tuple(self.strangers.values())
        return Statement(self.text, line, tuple(regions), claim, strangers, tuple(more))

    def _regions(self, start: int, stop: int) -> list[Region]:
        """A category that the model lacks gains its values as they are met, so the conditions are
        read again until all speak of the same values."""
        text = self.text[start:stop].rstrip()
        blanked = self.blanked[start : start + len(text)]
        while True:
            known = dict(self.strangers)
            try:
                regions = ScopeReader(text, blanked, self.model.features, self._condition).regions()
            except ModelError:
                if self.strangers == known:
                    raise
            else:
                if self.strangers == known:
                    return regions

    def _condition(self, text: str) -> Condition:
        try:
            return parse_condition(text, self.model.features)
        except ModelError as error:
            # It may still be one condition on a feature that the model lacks.
            if _OR.search(_blanked(text)):
                raise
            try:
                (implied,) = infer_features([text]).values()
            except ModelError:
                raise error from None
        return parse_condition(text, {implied.name: self._feature(implied)})

    def _feature(self, implied: Feature) -> Feature:
        """A retrained model may have lost a feature that its policy names; a slip of the pen
        must not pass for that, and then hold for no reason."""
        name, features = implied.name, self.model.features
        if name in features:
            return features[name]
        if (near := resembled(name, features)) is not None and quoted(name) not in self.text:
            raise ModelError(
                f"{brief(name)} is not one of the features. Did you mean {brief(near)}? "
                "Put the name in double quotes if it is meant as it is."
            )
        known = self.strangers.setdefault(name, implied)
        if known.is_category and known.kind == implied.kind:
            values = tuple(dict.fromkeys([*known.values, *implied.values]))
            self.strangers[name] = replace(known, values=values)
        return self.strangers[name]

    def _claims(self, start: int) -> list[Claim]:
        stop = len(self.text.rstrip(".")) if self._ends_in_full_stop() else len(self.text)
        if found := _MONOTONE.fullmatch(self.blanked, start, stop):
            return [self._monotone(found)]
        if found := _IGNORES.fullmatch(self.blanked, start, stop):
            features = self._listed_features(*found.span(2))
            return [Ignores(feature, decision_only=bool(found[1])) for feature in features]
        if found := _BOUNDED.fullmatch(self.blanked, start, stop):
            return [self._probability_bound(found)]
        if found := _PREDICTS.fullmatch(self.blanked, start, stop):
            return [self._predicts(found)]
        raise ModelError(
            f"{brief(self.text)} is not a statement. Write it like 'when age < 18, predict no', "
            "'probability of yes is at most 20%', 'yes never falls as income rises' or "
            "'never uses gender'."
        )

    def _listed_features(self, start: int, stop: int) -> list[Feature]:
        """One name, or a list such as "a, b or c" or "[a, b]". A feature's own name may hold a
        comma or the word "and", so the longest stretch that is such a name wins."""
        text = self.text[start:stop].strip()
        if text not in self.model.features and text[:1] + text[-1:] == "[]":
            text = text[1:-1].strip()
        hidden = _QUOTED.sub(lambda found: "_" * len(found[0]), text)
        separators = list(_LIST_SEPARATOR.finditer(hidden))
        starts = [0, *(separator.end() for separator in separators)]
        stops = [*(separator.start() for separator in separators), len(text)]
        features, first = [], 0
        while first < len(starts):
            stretches = range(len(stops) - 1, first, -1)
            named = (n for n in stretches if text[starts[first] : stops[n]] in self.model.features)
            last = next(named, first)
            features.append(self._named_feature(text[starts[first] : stops[last]].strip()))
            first = last + 1
        return features

    def _named_feature(self, word: str) -> Feature:
        """What holds for any feature that the model lacks would hold for any slip of the pen too,
        so such a feature must be plainly one name."""
        if word not in self.model.features and not (_QUOTED.fullmatch(word) or word.isidentifier()):
            near = resembled(word, self.model.features) if word else None
            raise ModelError(
                f"{brief(word)} is not one of the features"
                + (f". Did you mean {brief(near)}?" if near else ", nor plainly one name.")
                + " Part names with commas, and put one that the model lacks in double quotes."
            )
        return self._feature(Feature(_unquoted(word)))

    def _ends_in_full_stop(self) -> bool:
        """Whether a last dot belongs to the sentence, and not to a name such as Inc."""
        names = (*self.model.features, *map(str, self.model.classes or ()))
        return not any(name.endswith(".") and self.text.endswith(name) for name in names)

    def _word(self, found: re.Match[str], group: int) -> str:
        return _unquoted(self.text[slice(*found.span(group))].strip())

    def _predicts(self, found: re.Match[str]) -> Predicts:
        is_never, form, word = bool(found[1]), (found[2] or "").lower(), self._word(found, 3)
        if self.model.classes is None:
            if is_never or form == "one of" or not re.fullmatch(NUMBER_PATTERN, word):
                raise ModelError(
                    "this model predicts numbers. Write: predict at least 3, or predict at most 3."
                )
            bounds = {"least": float(word), "most": float(word)}
            return Predicts(None, **{k: v for k, v in bounds.items() if form in ("", f"at {k}")})
        if form.startswith("at"):
            raise ModelError("this model predicts classes. Name one, or write: one of [a, b].")
        if form:
            listed = parse_condition(f"class in {word}", {"class": self._classes()})
            named = frozenset(label for label in self.model.classes if listed.takes(label))
        else:
            named = frozenset([self._label(word)])
        return Predicts(frozenset([*self.model.classes, None]) - named if is_never else named)

    def _monotone(self, found: re.Match[str]) -> Monotone:
        feature = self._feature(Feature(self._word(found, 4)))
        if feature.is_category and not feature.ordered:
            raise ModelError(
                f"{brief(feature.name)} is a category, which cannot rise or fall. "
                "If its values are in order, declare it with ordered: true in a spec, or for fit "
                "with --ordered (in Python, ordered=)."
            )
        sign = 1 if bool(found[3]) == bool(found[5]) else -1
        measure, label = self._subject(self._word(found, 2), is_probability=bool(found[1]))
        return Monotone(feature, sign, measure, label)

    def _probability_bound(self, found: re.Match[str]) -> ProbabilityBound:
        _, label = self._subject(self._word(found, 1), is_probability=True)
        assert label is not None
        form, bound = (found[2] or "between").lower(), _probability(found[4])
        least, most = 0.0, 1.0
        if form == "between":
            least, most = _probability(found[3]), bound
        elif form in ("at least", ">=", "above", ">"):
            least = above(bound) if form in ("above", ">") else bound
        else:
            most = below(bound) if form in ("below", "<") else bound
        if least > most:
            raise ModelError("no probability is within this bound. Correct it.")
        return ProbabilityBound(label, least, most)

    def _subject(self, subject: str, is_probability: bool) -> tuple[Measure, Value | None]:
        """What a word for the target or a class stands for, and the class if there is one."""
        classes = self.model.classes
        if is_probability and classes is None:
            raise ModelError(
                "this model predicts numbers, and has no probabilities. Write: predict at most 3, "
                "or prediction never falls as x rises."
            )
        targets = [name for name in (self.model.target, "prediction") if name is not None]
        labels = [label for label in classes or () if isinstance(label, str)]
        if subject not in (*labels, *targets, *self.model.features):
            forms = other_forms(subject, [*labels, *targets, *self.model.features])
            subject = forms[0] if len(forms) == 1 else subject
        if is_probability and classes is not None and (subject in labels or subject not in targets):
            return "probability", self._label(subject)
        if classes is not None and typed_value(subject, self._classes()) in classes:
            return "class", self._label(subject)
        if subject not in targets or (is_probability and len(classes or ()) != 2):
            hint = suggest(subject, [*targets, *(classes or ())])
            raise ModelError(f"{brief(subject)} is neither the target nor a class. {hint}")
        if classes is None or (len(classes) != 2 and self._classes().kind == "number"):
            return "number", None
        if self._classes().kind == "text" and {str(c).lower() for c in classes} not in _YES_OR_NO:
            raise ModelError(
                f"the classes have no order, so name the one you mean in place of {brief(subject)}"
                f", such as {value_text(classes[-1])}."
            )
        highest = max(classes, key=lambda c: c.lower() if isinstance(c, str) else c)
        return "probability" if is_probability else "class", highest

    def _classes(self) -> Feature:
        return Feature(self.model.target or "class", "category", self.model.classes or ())

    def _label(self, word: str) -> Value:
        return class_named(self.model.classes or (), word)
