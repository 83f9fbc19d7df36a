"""The one formatter of shares. Exact numbers are spelled by ``model.floats.number_text``."""

_MOST_DECIMALS = 14


def percent_text(
    share: float, decimals: int = 1, *, beside: float | None = None, keep_zeros: bool = False
) -> str:
    """A share as a percentage. Only all is 100%, and only none is 0%.

    With a different share ``beside`` it, it gets as many decimals as tell the two apart.
    """
    if beside is not None and beside != share:
        while decimals < _MOST_DECIMALS and _rounded(share, decimals) == _rounded(beside, decimals):
            decimals += 1
    text = _rounded(share, decimals)
    return (text if keep_zeros or not decimals else text.rstrip("0").rstrip(".")) + "%"


def _rounded(share: float, decimals: int) -> str:
    percent, step = 100 * share, 10.0**-decimals
    if 0 < percent < step:
        return f"<{step:.{decimals}f}"
    if 100 - step < percent and share < 1:
        return f">{100 - step:.{decimals}f}"
    return f"{percent:.{decimals}f}"
