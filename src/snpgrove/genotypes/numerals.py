"""Reading numbers from bytes inside kernels. Every text ends in a line feed, which stops them."""

import math

import numpy as np

from snpgrove.numerics.arrays import Array
from snpgrove.numerics.jit import routine

TAB, SPACE, POINT, MINUS, PLUS, ZERO, NINE = b"\t .-+09"
LOWER_CASE = 0x20
INFINITY = int.from_bytes(b"inf", "little"), int.from_bytes(b"inity", "little")
MALFORMED = math.inf
NO_FAULT = -1  # in place of the row or sample at which a kernel stopped
# Imputation programs round each value, so that a sum can stray a little beyond its range.
DOSAGE_SLACK = 0.02


@routine
def byte_at(text: Array, at: int) -> int:
    """An unsigned index spares the test for a negative one."""
    return text[np.uint64(at)]


@routine
def read_digits(text: Array, at: int, number: float) -> tuple[float, int]:
    while ZERO <= byte_at(text, at) <= NINE:
        number, at = number * 10 + (byte_at(text, at) - ZERO), at + 1
    return number, at


@routine
def read_number(text: Array, at: int, point: int = POINT) -> tuple[float, int]:
    """The value and the place after it. Nothing, a point, NA and NaN are NaN."""
    sign = 1.0
    if byte_at(text, at) == MINUS or byte_at(text, at) == PLUS:
        sign, at = -1.0 if byte_at(text, at) == MINUS else 1.0, at + 1
    start = at
    value, at = read_digits(text, at, 0.0)
    n_digits = at - start
    if byte_at(text, at) == POINT or byte_at(text, at) == point:
        scale, at = 1.0, at + 1
        while ZERO <= byte_at(text, at) <= NINE:
            value, scale = value * 10 + (byte_at(text, at) - ZERO), scale * 10
            at, n_digits = at + 1, n_digits + 1
        value /= scale
    letter = byte_at(text, at) | LOWER_CASE
    if n_digits == 0:
        if letter == ord("n") and byte_at(text, at + 1) | LOWER_CASE == ord("a"):
            at += 3 if byte_at(text, at + 2) | LOWER_CASE == ord("n") else 2
        elif _spells(text, at, INFINITY[0]):
            return sign * math.inf, at + (8 if _spells(text, at + 3, INFINITY[1]) else 3)
        return math.nan, at
    if letter == ord("e"):
        mark = byte_at(text, at + 1)
        start = at + 1 + (mark == MINUS) + (mark == PLUS)
        exponent, end = read_digits(text, start, 0.0)
        if end > start:
            value, at = value * 10 ** (-exponent if mark == MINUS else exponent), end
    return sign * value, at


@routine
def _spells(text: Array, at: int, word: int) -> bool:
    """Whether the letters that are packed in `word` come next, in either case."""
    while word and byte_at(text, at) | LOWER_CASE == word & 0xFF:
        word, at = word >> 8, at + 1
    return word == 0


@routine
def checked_dosage(value: float) -> float:
    """The value within 0 to 2, or MALFORMED. NaN stays."""
    if value < 0:
        return 0.0 if value > -DOSAGE_SLACK else MALFORMED
    if value > 2:
        return 2.0 if value < 2 + DOSAGE_SLACK else MALFORMED
    return value
