"""What a cell of text means: a number, a class, or nothing."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

import numpy as np

from gbs_runner.errors import InputError, nearest
from gbs_runner.graphs.build import text_array

type Place = Callable[[int], str]
"""Says where the value with a given index stands, for messages."""

_MISSING = frozenset({"", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "?", "#value!", "#div/0!", "#ref!"})
_WORDS = ("Na", "Nan")  # sodium, and a name: no program writes a gap in this letter case
_MISSING_AMONG_NUMBERS = _MISSING | frozenset({"none", "-", "--", "–", "—", ".", "nd", "n.d.", "missing", "unknown"})
_NUMBER = re.compile(r"[-+−]?(?:\d+(?:\.\d*|,\d+)?|\.\d+)(?:[eE][-+]?\d+)?", re.ASCII)
_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d*)?", re.ASCII)
_WHOLE = re.compile(r"(-?\d+)\.0*")


def is_number(text: str) -> bool:
    """Whether the text is a number, with a decimal point or a decimal comma."""
    return _NUMBER.fullmatch(text) is not None


def as_number(text: str) -> float:
    """The value of text for which `is_number` holds."""
    return float(text.replace(",", ".").replace("−", "-"))


def is_missing(text: str) -> bool:
    """Whether the text is one of the usual ways to write that there is no value."""
    return text.casefold() in _MISSING and text not in _WORDS


def as_text(value: object) -> str:
    """One spelling for a name or label: 1, 1.0 and " 1.0 " are all "1"."""
    text = "" if value is None else str(value).strip()
    whole = _WHOLE.fullmatch(text) if "." in text else None
    return whole[1] if whole else text


def is_gap(value: object) -> bool:
    """Whether the value is how Python, NumPy or pandas marks an empty cell."""
    is_nan = isinstance(value, float | np.floating) and math.isnan(value)
    return value is None or is_nan or type(value).__name__ in ("NAType", "NaTType")


def cells_of(values: Iterable[object]) -> list[str]:
    """Values in memory as a file would hold them. A column of integers with gaps has become one of floats."""
    values = list(values)
    if set(map(type, values)) <= {int, str}:
        return list(map(str.strip, map(str, values)))
    return ["" if is_gap(own) else str(own).strip() if isinstance(own, str) else as_text(own) for own in values]


def normalised(text: str) -> str:
    """Text without the differences that nobody sees, such as a no-break space or a decomposed accent."""
    if text.isascii() and text.isalnum():
        return text
    return " ".join(as_text(unicodedata.normalize("NFKC", text)).split())


def folded(text: str) -> str:
    """What remains of normalised text when letter case and a final full stop do not count."""
    return text.casefold().removesuffix(".")


def simplified(name: str) -> str:
    """A column's name without its letter case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", name).casefold()


def listed(names: Iterable[object], most: int = 12) -> str:
    """Names for a message."""
    shown = [repr(str(name)[:60]) for name in names]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most:,} more" if len(shown) > most else "")


def find_name(wanted: str, names: Iterable[str], option: str, where: object) -> str:
    """The column or attribute that an option names, whatever its letter case."""
    names = list(names)
    if wanted in names:
        return wanted
    for spelling in (str.casefold, simplified):
        matches = [name for name in names if spelling(name) == spelling(wanted)]
        if len(matches) == 1:
            return matches[0]
    guess = nearest(wanted, names)
    remedy = f"It has {listed(names)}." if names else f"It has nothing that could serve: leave `{option}` out."
    raise InputError(
        f"{where} has no {wanted!r} for `{option}`. {f'Did you mean {guess!r}? ' if guess else ''}{remedy}"
    )


def parse_numbers(cells: Sequence[str], place: Place) -> np.ndarray:
    """Finite numbers. The cells decide together whether a comma marks decimals or thousands."""
    with suppress(ValueError):  # the usual case: float() reads them all
        plain = np.fromiter(map(float, cells), np.float64, len(cells))
        if np.isfinite(plain).all() and "_" not in "".join(cells):
            return plain
    distinct = list(dict.fromkeys(cells))
    for text in distinct:
        if not (is_number(text) or _THOUSANDS.fullmatch(text)):
            found = "a number is missing" if not text else f"{text[:40]!r} is not a number"
            raise InputError(f"{place(cells.index(text))}: {found}. Correct it, or remove the row.")
    with_comma = [text for text in distinct if "," in text]
    with_point = next((text for text in distinct if "." in text), None)
    decimal = next((text for text in with_comma if not _THOUSANDS.fullmatch(text)), None)
    several = next((text for text in with_comma if text.count(",") > 1), None)
    if decimal and (with_point or several):
        raise InputError(
            f"{place(cells.index(decimal))}: {decimal!r} has a decimal comma, unlike {with_point or several!r}. "
            "Write all numbers with a decimal point and no thousands separator."
        )
    if with_comma and not (decimal or with_point or several):
        text = with_comma[0]
        raise InputError(
            f"{place(cells.index(text))}: {text!r} could be {text.replace(',', '.')} or {text.replace(',', '')}. "
            "Write numbers with a decimal point and no thousands separator."
        )
    numbers = {text: float(text.replace(",", "." if decimal else "").replace("−", "-")) for text in distinct}
    for text, number in numbers.items():
        if not math.isfinite(number):
            raise InputError(f"{place(cells.index(text))}: {text[:40]!r} is too large. Correct it, or remove the row.")
    return np.array([numbers[text] for text in cells], dtype=np.float64)


def parse_labels(cells: Sequence[str], place: Place, notes: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """The labels of the rows that have one (int64, float64 or strings), and the indices of those rows."""
    counts = Counter(cells)
    given = [text for text in counts if not is_missing(text)]
    numbers = {text for text in given if is_number(text) or _THOUSANDS.fullmatch(text)}
    words = [text for text in given if text not in numbers]
    # Measurements with a stray "<0.1" among them must not turn into hundreds of classes.
    is_fractional = any("." in as_text(text.replace(",", ".")) for text in numbers)
    measured = len(numbers) >= len(words) and (is_fractional or len(numbers) > 10)
    if numbers and (measured or all(word.casefold() in _MISSING_AMONG_NUMBERS for word in words)):
        usable = numbers.union(word for word in words if word.casefold() not in _MISSING_AMONG_NUMBERS)
        rows = [row for row, text in enumerate(cells) if text in usable]
        values = parse_numbers([cells[row] for row in rows], lambda index: place(rows[index]))
        whole = (values == np.rint(values)).all() and np.abs(values).max() < 2**53
        return values.astype(np.int64) if whole else values, np.array(rows, np.intp)

    # Among codes such as EU and AS, NA is one more.
    if any(len(word) == 2 for word in words) and all(len(word) <= 2 and word.isalpha() for word in given):
        for code in {"NA", "na"} & counts.keys():
            if all(word.isupper() if code.isupper() else word.islower() for word in words):
                given.append(code)
                notes.append(f"The label {code!r} is read as a class, like {words[0]!r}. A gap is an empty cell.")
    commonest: dict[str, str] = {}
    spelling, symbols = {}, {word for word in words if len(word) == 2 and word.lower() not in ("no", "ok")}  # Co, CO
    for text in sorted(given, key=lambda text: -counts[text]):
        tidy = normalised(text)
        spelling[text] = commonest.setdefault(tidy if tidy in symbols else folded(tidy), tidy)
        if spelling[text] != tidy:
            notes.append(f"The label {tidy!r} was read as {spelling[text]!r}.")
    rows = [row for row, text in enumerate(cells) if text in spelling]
    return text_array([spelling[cells[row]] for row in rows], place(0)), np.array(rows, np.intp)
