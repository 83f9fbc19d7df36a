"""One sentence of a policy -> a statement about one model."""

import json
import math
import re
from dataclasses import replace
from decimal import Decimal

from treespec.errors import ModelError, brief, suggest
from treespec.model import Condition, Feature, Interval, Model, Region, Value
from treespec.model.floats import above, below
from treespec.model.parsing import class_named, infer_features, parse_condition, typed_value
from treespec.model.spelling import NUMBER_PATTERN, QUOTED_PATTERN, quoted, value_text
from treespec.review.policies.claims import (
    Claim,
    Ignores,
    Measure,
    Monotone,
    Predicts,
    ProbabilityBound,
    Statement,
)
from treespec.review.policies.lines import blanked, quotes_blanked
from treespec.review.policies.names import other_forms, resembled, same_but_for_spelling
from treespec.review.policies.scopes import ScopeReader

_FALLS, _RISES = "falls|decreases", "rises|increases"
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
_SECOND_CONDITION = re.compile(r" is .*(?:, |; | is | in _|[^ ] *[<>])")
_MONOTONE = re.compile(
    rf"(?:the )?(probability of )?(.+?) never (?:({_FALLS})|{_RISES}) "
    rf"as (.+) (?:({_RISES})|{_FALLS})",
    re.I,
)
_YES_OR_NO = ({"no", "yes"}, {"n", "y"}, {"false", "true"})
# Digits with a separator or a unit, such as 50,000, $5 or 5%.
_FORMATTED_NUMBER = r"[-+]?(?:[$€£¥] ?)?[0-9](?:[.,' _]?[0-9])*+(?: ?(?:[%$€£¥]|[A-Za-z]+))?"
_THRESHOLD = re.compile(rf"(?:^|[<>]=?) *({_FORMATTED_NUMBER}) *(?=$|<| or missing$)")
# Many countries write fifty thousand as 50.000.
_DOUBTFUL_NUMBER = re.compile(r"[-+]?[1-9][0-9]{0,2}\.[0-9]00")


class SentenceReader:
    """Reads one sentence, or raises ModelError.

    Patterns are matched on ``blanked``, in which quoted text and lists cannot pass for grammar.
    The words are then taken from the same positions of ``text``.
    """

    def __init__(self, model: Model, text: str) -> None:
        self.model, self.text, self.blanked = model, text, blanked(text)
        self.unknown_features: dict[str, Feature] = {}

    def statement(self, line: int) -> Statement:
        when = _WHEN.match(self.blanked)
        regions = self._regions(*when.span(1)) if when else [Region()]
        claim, *more = self._claims(when.end() if when else 0)
        unknown = tuple(self.unknown_features.values())
        return Statement(self.text, line, tuple(regions), claim, unknown, tuple(more))

    def _regions(self, start: int, stop: int) -> list[Region]:
        """A category that the model lacks gains its values as they are met, so the conditions are
        read again until all speak of the same values."""
        text = self.text[start:stop].rstrip()
        hidden = self.blanked[start : start + len(text)]
        while True:
            known = dict(self.unknown_features)
            try:
                regions = ScopeReader(text, hidden, self.model.features, self._condition).regions()
            except ModelError:
                if self.unknown_features == known:
                    raise
            else:
                if self.unknown_features == known:
                    return regions

    def _condition(self, text: str) -> Condition:
        try:
            condition = parse_condition(text, self.model.features)
        except ModelError as error:
            ordered = (f.name for f in self.model.features.values() if f.ordered)
            if " is " not in text and not any(name in text for name in ordered):
                for number in _THRESHOLD.findall(blanked(text)):
                    _check_is_plain(number)
            if (implied := self._implied_feature(text)) is None:
                raise error from None
            condition = parse_condition(text, {implied.name: self._feature(implied)})
        if isinstance(condition, Interval):
            for number in _THRESHOLD.findall(blanked(text)):
                if number != condition.feature.name:
                    _check_is_plain(number)
        return condition

    def _implied_feature(self, text: str) -> Feature | None:
        """The feature that the text tests, if it is one condition on one that the model lacks."""
        try:
            (implied,) = infer_features([text]).values()
        except ModelError:
            return None
        hidden = blanked(text)
        if _OR.search(hidden) or implied.name in self.model.features:
            return None
        # Any words can be an unknown category's value, so it could swallow a second condition.
        if implied.values and _SECOND_CONDITION.search(hidden):
            raise ModelError(
                f"{brief(text)} is not one condition. Join conditions with 'and' or 'or', "
                "or put the value in double quotes."
            )
        return implied

    def _feature(self, implied: Feature) -> Feature:
        """The model's feature of that name, or else an unknown one.

        A retrained model may have lost a feature that its policy names. But a typo must not pass
        for that, since "never uses" would then be proven for no reason.
        """
        name, features = implied.name, self.model.features
        if name in features:
            return features[name]
        unknown = f"{brief(name)} is not one of the features."
        if (same := same_but_for_spelling(name, features)) is not None:
            raise ModelError(f"{unknown} Did you mean {brief(same)}?")
        if (near := resembled(name, features)) is not None and quoted(name) not in self.text:
            raise ModelError(
                f"{unknown} Did you mean {brief(near)}? "
                "Put the name in double quotes if it is meant as it is."
            )
        known = self.unknown_features.setdefault(name, implied)
        if known.is_category and known.kind == implied.kind:
            values = tuple(dict.fromkeys([*known.values, *implied.values]))
            self.unknown_features[name] = replace(known, values=values)
        return self.unknown_features[name]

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
        if not start and re.search(r"(?:^| )(?:when|if) ", self.blanked, re.I):
            raise ModelError(
                f"{brief(self.text)} is not a statement. Conditions come first, and end with a "
                "comma and a space, as in 'when age < 18, predict no'."
            )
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
        hidden = quotes_blanked(text)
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
        """A name in "never uses". One that the model lacks must plainly be a single name, or a
        misread list would be proven."""
        is_one_name = word.isidentifier() or re.fullmatch(QUOTED_PATTERN, word)
        if word not in self.model.features and not is_one_name:
            near = resembled(word, self.model.features) if word else None
            raise ModelError(
                f"{brief(word)} is not one of the features"
                + (f". Did you mean {brief(near)}?" if near else ", nor plainly one name.")
                + ' Separate names with commas, and put any that the model lacks in "these quotes".'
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
            if re.fullmatch(_FORMATTED_NUMBER, word):
                _check_is_plain(word)
            if is_never or form == "one of" or not re.fullmatch(NUMBER_PATTERN, word):
                raise ModelError(
                    "this model predicts numbers. Write: predict at least 3, or predict at most 3."
                )
            if not math.isfinite(number := float(word)):
                raise ModelError(f"{brief(word)} is not a finite number. Correct it.")
            if form == "at least":
                return Predicts(least=number)
            return Predicts(most=number) if form == "at most" else Predicts(None, number, number)
        if form.startswith("at"):
            raise ModelError("this model predicts classes. Name one, or write: one of [a, b].")
        if form == "one of":
            listed = parse_condition(f"class in {word}", {"class": self._classes()})
            named = frozenset(label for label in self.model.classes if listed.takes(label))
            if not named:
                raise ModelError("the list is empty. Name a class, as in: one of [a, b].")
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


def _unquoted(word: str) -> str:
    try:
        return str(json.loads(word)) if word.startswith('"') else word
    except ValueError:
        raise ModelError(f"the quotes in {brief(word)} do not pair up.") from None


def _check_is_plain(number: str) -> None:
    if _DOUBTFUL_NUMBER.fullmatch(number):
        raise ModelError(
            f"{number} can be read in two ways. "
            f"Write {number.replace('.', '')} or {number.rstrip('0').rstrip('.')}."
        )
    if not re.fullmatch(NUMBER_PATTERN, number):
        raise ModelError(
            f"{brief(number)} is not a plain number. Write it with no thousands separator, "
            "unit or percent sign, like 50000 or 0.05."
        )


def _probability(word: str) -> float:
    """A fraction, or a percentage with its sign."""
    digits = word.removesuffix("%").strip()
    number = float(digits)
    if word.endswith("%") and 0 < number <= 100:
        number = float(Decimal(digits) / 100)  # 7% must be the very float that 0.07 is.
    if not 0 <= number <= 1:
        raise ModelError(f"{brief(word)} is not a probability. Write one like 0.2, or like 20%.")
    return number
