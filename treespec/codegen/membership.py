"""A test of a category's values, or for a missing value, from a language's forms."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

from treespec.codegen.literals import Literals
from treespec.codegen.nodes import Test
from treespec.codegen.output_stage import filled
from treespec.model import Feature

# One form for every feature, or the first that fits it among those for "text", "boolean",
# "number", "category" and "other".
Forms: TypeAlias = str | Mapping[str, str]


@dataclass(frozen=True)
class MembershipTests:
    """Call it with a test that has no operator; docs/templates.md says what each form is.

    ``used`` gathers the forms written so far, as their name and the feature's kind, so that a
    template can add the helpers that they call.
    """

    literal: Literals
    operand: str
    is_missing: Forms
    equals: Forms = "$x == $value"
    one_of: Forms | None = None
    missing_value: str | None = None
    either: str = " || "
    used: set[tuple[str, str]] = field(default_factory=set)

    def __call__(self, test: Test) -> str:
        values, needs_missing_test = list(map(self.literal, test.values)), test.missing
        if values and test.missing and self.missing_value:
            values, needs_missing_test = [*values, self.missing_value], False
        has_equals = _form_for(test.input.feature, self.equals) is not None
        if values and self.one_of and (len(values) > 1 or not has_equals):
            choices = [self._written("one_of", test, values=", ".join(values))]
        else:
            choices = [self._written("equals", test, value=v, VALUE=v.upper()) for v in values]
        if needs_missing_test:
            choices.append(self._written("is_missing", test))
        return self.either.join(choices)

    def _written(self, name: str, test: Test, **values: str) -> str:
        feature = test.input.feature
        if (form := _form_for(feature, getattr(self, name))) is None:
            raise ValueError(f"{name} has no form for {feature.kind}")
        self.used.add((name, feature.kind))
        return filled(form, x=self.operand % test.input.name, **values)


def _form_for(feature: Feature, forms: Forms) -> str | None:
    if isinstance(forms, str):
        return forms
    fitting = {feature.kind, "other", "category" if feature.is_category else "number"}
    return next((form for key, form in forms.items() if key in fitting), None)
