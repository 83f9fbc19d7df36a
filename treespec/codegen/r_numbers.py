"""Numbers that R reads back to the last bit.

Its parser gathers a decimal's digits in a long double, and scales that by a power of ten. Where a
long double has 53 bits, as on Apple's processors, digits beyond those are lost. Where it has 64,
the result is rounded twice, which misreads even 0.845887. Hexadecimal is always exact.
"""

from fractions import Fraction

_LARGEST_EXACT_POWER = 22  # Of ten, in a float64.
_LARGEST_DENOMINATOR = 10**6


def r_number(number: float) -> str:
    """A finite number in decimal, if that is safe on every platform, or else in hexadecimal."""
    text = repr(number).removesuffix(".0")
    if _is_safe(text):
        return text
    mantissa, exponent = number.hex().split("p")
    return f"{mantissa.rstrip('0').rstrip('.')}p{exponent}"


def r_probability(number: float) -> str:
    """The same, but as a fraction such as 6/7 where that is exact and decimals are not."""
    text = r_number(number)
    if "x" not in text and len(text) < 10:
        return text
    fraction = Fraction(number).limit_denominator(_LARGEST_DENOMINATOR)
    return str(fraction) if float(fraction) == number else text


def _is_safe(text: str) -> bool:
    mantissa, _, exponent = text.lstrip("-").partition("e")
    whole, _, decimals = mantissa.partition(".")
    digits, power = int(whole + decimals), int(exponent or 0) - len(decimals)
    if digits > 2**53 or abs(power) > _LARGEST_EXACT_POWER:
        return False
    # The exact value's first 65 bits. Rounding twice goes wrong only where the 12 after the first
    # 53 put it next to the midpoint of two float64s.
    top, bottom = (digits * 10**power, 1) if power >= 0 else (digits, 10**-power)
    bits = (top << 160) // bottom
    beyond = (bits >> max(0, bits.bit_length() - 65)) & 0xFFF
    return abs(beyond - 0x800) > 1
