"""One of the three specs of a merge: its text, and the model that it holds."""

import os
import re
from dataclasses import dataclass
from functools import cached_property

from treespec.errors import SpecError
from treespec.files import read_bytes
from treespec.model import Model
from treespec.review.merging.outline import Entry, outline
from treespec.spec import ModelLike, as_model, dumps, loads
from treespec.spec.reader import MAX_BYTES

BOM = "\ufeff"
_UNICODE_LINE_BREAK = re.compile("[\x85\u2028\u2029]")


@dataclass(frozen=True)
class Version:
    text: str
    model: Model
    source: str = "<spec>"

    @classmethod
    def of(cls, spec: ModelLike) -> "Version":
        if isinstance(spec, str | os.PathLike):
            return cls.read(read_bytes(spec, at_most=MAX_BYTES + 1), str(spec))
        model = as_model(spec)
        return cls(dumps(model), model)

    @classmethod
    def of_base(cls, spec: "ModelLike | None") -> "Version | None":
        """None if there is no common base, which git says with an empty file."""
        if isinstance(spec, str | os.PathLike):
            content = read_bytes(spec, at_most=MAX_BYTES + 1)
            return cls.read(content, str(spec)) if content else None
        return None if spec is None else cls.of(spec)

    @classmethod
    def read(cls, content: bytes, source: str) -> "Version":
        model = loads(content, source)
        try:
            return cls(content.decode(), model, source)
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
