"""One of the three specs of a merge: its text, and the model that it holds."""

import os
import re
from dataclasses import dataclass, field
from functools import cached_property

from treespec.errors import SpecError
from treespec.model import Model
from treespec.review.merging.outline import Entry, outline
from treespec.spec import ModelLike, as_model, dumps, spec_bytes
from treespec.spec.reader import read_spec
from treespec.spec.sections import KnownTrees

BOM = "\ufeff"
_UNICODE_LINE_BREAK = re.compile("[\x85\u2028\u2029]")


@dataclass(frozen=True)
class Version:
    """The versions of one merge share ``known``, since most of an ensemble's trees are in all."""

    text: str
    model: Model
    source: str = "<spec>"
    known: KnownTrees | None = field(default=None, compare=False, repr=False)

    @classmethod
    def of(cls, spec: ModelLike, known: KnownTrees) -> "Version":
        if isinstance(spec, str | os.PathLike):
            return cls.read(spec_bytes(spec), str(spec), known)
        model = as_model(spec)
        return cls(dumps(model), model)

    @classmethod
    def of_base(cls, spec: "ModelLike | None", known: KnownTrees) -> "Version | None":
        """None if there is no common base, which git says with an empty file."""
        if isinstance(spec, str | os.PathLike):
            content = spec_bytes(spec)
            return cls.read(content, str(spec), known) if content else None
        return None if spec is None else cls.of(spec, known)

    @classmethod
    def read(cls, content: bytes, source: str, known: KnownTrees | None = None) -> "Version":
        model = read_spec(content, source, known)
        try:
            return cls(content.decode(), model, source, known)
        except UnicodeDecodeError:
            raise SpecError("this is not UTF-8 text. Save the spec as UTF-8.", source) from None

    @property
    def entries(self) -> dict[str, Entry]:
        """The spec's top-level keys."""
        return {entry.key: entry for entry in self._outline[0]}

    @property
    def last_comments(self) -> list[str]:
        return self._outline[1]

    @cached_property
    def _outline(self) -> tuple[list[Entry], list[str]]:
        text = self.text.removeprefix(BOM).replace("\r\n", "\n").replace("\r", "\n")
        if found := _UNICODE_LINE_BREAK.search(text):
            raise SpecError(
                f"the invisible character U+{ord(found[0]):04X} ends a line for YAML, but not for "
                "git. Replace it with an ordinary line end, and merge again.",
                self.source,
                text.count("\n", 0, found.start()) + 1,
            )
        return outline(text)
