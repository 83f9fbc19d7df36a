"""The formulas that read pasted cells, and the tables that they look things up in.

Each feature has three hidden cells in every row:

- its *cell*, as pasted, with "" for a blank or #N/A;
- its *value*: a number, a text's code, "" if it is missing, or "?" if it cannot be read;
- its *state*: the number of the remark on it, or 0. The worse the problem, the higher the number.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from treespec.codegen.workbook.steps import FIRST_CODE, UNLISTED_CODE
from treespec.model import Feature
from treespec.model.spelling import name_text
from treespec.tables.cells import read_word
from treespec.tables.options import MISSING_WORDS
from treespec.text.wording import Wording
from treespec.text.xlsx import MAX_DIGITS, Cell, Formula, Sheet

_MISSING, _UNLISTED, _UNREADABLE, _ERROR, _ABSENT = range(5)
# What text in a column of numbers may stand for, by its position in a CHOOSE.
_WORDS = {
    **dict.fromkeys(sorted(MISSING_WORDS), 1),
    **dict.fromkeys(["false", "False", "FALSE"], 2),
    **dict.fromkeys(["true", "True", "TRUE"], 3),
}


class InputFormulas:
    """How ``features`` are read from the pasted columns of the names in ``columns``."""

    def __init__(
        self, features: Sequence[Feature], columns: Mapping[str, str], wording: Wording
    ) -> None:
        self._features, self._columns, self._wording = features, columns, wording
        self._value_rows: list[list[Cell]] = [["column", "value", "as a number", "code"]]
        self._spans: list[tuple[int, int]] = []
        self._add_values("any", [[word, None, code] for word, code in _WORDS.items()])
        for feature in features:
            codes = range(FIRST_CODE, FIRST_CODE + len(feature.values))
            rows = zip(feature.values, _as_numbers(feature), codes, strict=True)
            self._add_values(columns[feature.name], rows)

    @property
    def first_problem(self) -> int:
        """From this state up, a row gets no prediction."""
        return self._state(_UNREADABLE, 0)

    def names(self) -> dict[str, str]:
        first, last = self._spans[0]
        return {
            "Words": f"Values!$B${first}:$B${last}",
            "Meanings": f"Values!$D${first}:$D${last}",
            "HeaderRow": "Columns!$D$2",
            "Remarks": f"Columns!$E$2:$E${max(2, self._state(_ABSENT, len(self._features)))}",
        }

    def cell(self, position: int) -> str:
        column = _column_number(position)
        pasted = f"INDEX(Pasted,ROW(),{column})"
        return f'IF({column}=0,"",IF(OR(ISBLANK({pasted}),ISNA({pasted})),"",{pasted}))'

    def value(self, position: int, cell: str) -> str:
        feature = self._features[position]
        meaning = f"SUMPRODUCT(EXACT(Words,TRIM({cell}))*Meanings)"
        if feature.kind != "text":
            # Text is a number only if the spreadsheet writes that number the same way, which
            # rules out dates and other decimal marks. The added 1 keeps zeros at the end.
            text = f"TRIM({cell})"
            is_plain = f'IF(VALUE({text})&""={text},TRUE,VALUE({text}&1)&""={text}&1)'
            number = f'CHOOSE(1+{meaning},IF({is_plain},VALUE({text}),"?"),"",0,1)'
            return f'IFERROR(IF(ISTEXT({cell}),IF(LEN({cell})=0,"",{number}),N({cell})),"?")'
        texts, numbers, codes = (self._range(position, letter) for letter in "BCD")
        code = f"SUMPRODUCT(EXACT({texts},{cell})*{codes})"
        from_text = f'IF({code}>0,{code},IF({meaning}=1,"",{UNLISTED_CODE}))'
        code = f"SUMPRODUCT(ISNUMBER({numbers})*({numbers}=N({cell}))*{codes})"
        unmatched = '"?"' if _may_be_converted(feature) else UNLISTED_CODE
        from_number = f"IF({code}>0,{code},{unmatched})"
        return f'IFERROR(IF(ISTEXT({cell}),IF(LEN({cell})=0,"",{from_text}),{from_number}),"?")'

    def state(self, position: int, cell: str, value: str) -> str:
        feature = self._features[position]
        missing, unlisted, unreadable, error, absent = (
            self._state(kind, position) for kind in range(_ABSENT + 1)
        )
        present = "0"
        if feature.kind == "text":
            present = f"IF({value}={UNLISTED_CODE},{unlisted},0)"
        elif feature.is_category:
            present = f"IF(ISNA(MATCH({value},{self._range(position, 'C')},0)),{unlisted},0)"
        if self._wording.expected(feature).missing:
            missing = 0  # The rules say where it goes.
        other = f'IF({value}="",{missing},IF(ISERROR({cell}),{error},{unreadable}))'
        return f"IF({_column_number(position)}=0,{absent},IF(ISNUMBER({value}),{present},{other}))"

    def sheets(self) -> list[Sheet]:
        features = self._features
        remarks = [remark for kind in range(_ABSENT + 1) for remark in self._remarks(kind)]
        rows: list[list[Cell]] = [["column", "found at", "in row 2", "header row", "remark"]]
        rows += [[None, None, None, None, remark] for remark in remarks or [""]]
        for line, feature in enumerate(features, 2):
            header = "INDEX(Pasted,HeaderRow,0)"
            is_named = f"EXACT({header},A{line})"
            number = f"SUMPRODUCT({is_named}*(COLUMN({header})-MIN(COLUMN({header}))+1))"
            rows[line - 1][:3] = [
                self._columns[feature.name],
                Formula(f"IFERROR(IF(SUMPRODUCT(1*{is_named})=1,{number},0),0)"),
                Formula(f"IFERROR(SUMPRODUCT(1*EXACT(INDEX(Pasted,2,0),A{line})),0)"),
            ]
        # A table may be pasted below the prepared header, and bring its own in another order.
        named = {self._columns[feature.name] for feature in features}
        could_be_data = all(named.intersection(feature.values) for feature in features)
        rows[1][3] = 1 if could_be_data else Formula(f"IF(MIN(C2:C{len(features) + 1})>0,2,1)")
        return [
            Sheet("Columns", rows, is_hidden=True),
            Sheet("Values", self._value_rows, is_hidden=True),
        ]

    def _remarks(self, kind: int) -> list[str]:
        remarks = []
        for feature in self._features:
            unreadable = "is not true or false" if feature.kind == "boolean" else "is not a number"
            if feature.kind == "text":
                unreadable = "is no longer text: format its column as Text, and paste again"
            said = {
                _MISSING: "is missing, which the rule does not mention",
                _UNLISTED: "has a value that the model does not list",
                _UNREADABLE: unreadable,
                _ERROR: "holds an error",
                _ABSENT: "must stand in the header exactly once",
            }[kind]
            remarks.append(f"{name_text(self._columns[feature.name])} {said}")
        return remarks

    def _state(self, kind: int, position: int) -> int:
        return kind * len(self._features) + position + 1

    def _add_values(self, column: str, rows: Iterable[Sequence[Cell]]) -> None:
        first = len(self._value_rows) + 1
        self._value_rows += [[column, *row] for row in rows]
        self._spans.append((first, len(self._value_rows)))

    def _range(self, position: int, letter: str) -> str:
        first, last = self._spans[position + 1]
        return f"Values!${letter}${first}:${letter}${last}"


def _column_number(position: int) -> str:
    return f"Columns!$B${position + 2}"


def has_few_digits(number: float) -> bool:
    """Whether a spreadsheet keeps the number when it is typed or pasted."""
    return abs(number) < 1e300 and float(f"{number:.{MAX_DIGITS}g}") == number


def _as_numbers(feature: Feature) -> list[float | None]:
    """The number that pasting makes of each value, such as 7 of "007", unless two share it."""
    words = [read_word(v.strip()) if isinstance(v, str) else v for v in feature.values]
    n_alike = Counter(words)
    return [
        float(word) if word is not None and n_alike[word] == 1 and has_few_digits(word) else None
        for word in words
    ]


def _may_be_converted(feature: Feature) -> bool:
    """Whether pasting can turn a listed text into a number or date that no longer says which."""
    lost = (
        v for v, number in zip(feature.values, _as_numbers(feature), strict=True) if number is None
    )
    return any(any(map(str.isdigit, str(v))) or read_word(str(v).strip()) is not None for v in lost)
