"""Percentages, counts and rounded numbers as text. ``model.floats`` spells exact numbers."""

_MOST_DECIMALS = 14
_LARGEST_WHOLE = 1e15


def amount_text(amount: float) -> str:
    """A count, or a sum of weights, with commas between the thousands."""
    return f"{amount:,.12g}"


def count_text(amount: float, one: str, many: str | None = None) -> str:
    """Such as "1 row" or "1,200 rows". ``many`` is a plural that is not made with an s."""
    return f"{amount_text(amount)} {one if amount == 1 else many or one + 's'}"


def percent_text(
    fraction: float, decimals: int = 1, *, beside: float | None = None, keep_zeros: bool = False
) -> str:
    """A fraction as a percentage. Only all is 100%, and only none is 0%.

    With a different fraction ``beside`` it, it gets as many decimals as tell the two apart.
    """
    if beside is not None and beside != fraction:
        while decimals < _MOST_DECIMALS:
            if _percent_digits(fraction, decimals) != _percent_digits(beside, decimals):
                break
            decimals += 1
    text = _percent_digits(fraction, decimals)
    return (text if keep_zeros or not decimals else text.rstrip("0").rstrip(".")) + "%"


def percent_and_error_text(fraction: float, error: float | None) -> str:
    """Such as "92.8% ± 2.0", where the error, if there is one, is in percentage points."""
    text = percent_text(fraction, keep_zeros=True)
    return text if error is None else f"{text} ± {_percent_digits(error, 1)}"


def _percent_digits(fraction: float, decimals: int) -> str:
    percent, step = 100 * fraction, 10.0**-decimals
    if 0 < percent < step:
        return f"<{step:.{decimals}f}"
    if 100 - step < percent and fraction < 1:
        return f">{100 - step:.{decimals}f}"
    return f"{percent:.{decimals}f}"


def rounded(number: float, digits: int = 4) -> float:
    """To that many significant digits, except that a longer whole part keeps all of its own."""
    if 10**digits <= abs(number) < _LARGEST_WHOLE:
        return round(number, 0)
    return float(f"{number:.{digits}g}")


def rounded_text(number: float, digits: int = 6, *, commas: bool = False) -> str:
    """``rounded`` as text: 2500000, and not 2.5e+06."""
    return format(rounded(number, digits), ",.15g" if commas else ".15g")


def rounded_up(number: float, digits: int) -> float:
    """The least number of that many significant digits that is not below ``number``."""
    from decimal import ROUND_CEILING, Context, Decimal  # Few commands need it.

    return float(Context(digits, ROUND_CEILING).plus(Decimal(repr(number))))
