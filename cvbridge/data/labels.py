"""How R writes numbers and names as text."""

import math
import re
import unicodedata

RESERVED = frozenset(
    "if else repeat while function for next break in TRUE FALSE NULL Inf NaN "  # noqa: SIM905
    "NA NA_integer_ NA_real_ NA_character_ NA_complex_".split()
)
NAME = r"(?:[^\W\d_]|\.(?![0-9]))[\w.]*"
_NAME = re.compile(NAME)


def format_r_number(value: float, digits: int = 15) -> str:
    """R's `as.character`: up to 15 significant digits, in scientific form only where that is shorter."""
    if isinstance(value, int):
        return str(value)
    if not math.isfinite(value):
        return "NaN" if math.isnan(value) else "Inf" if value > 0 else "-Inf"
    if value == 0:
        return "0"
    mantissa, exponent = f"{value:.{digits - 1}e}".split("e")
    mantissa = mantissa.rstrip("0").rstrip(".") if "." in mantissa else mantissa
    decimals = max(0, len(mantissa.partition(".")[2]) - int(exponent))
    fixed, scientific = f"{value:.{decimals}f}", f"{mantissa}e{exponent}"
    return fixed if len(fixed) <= len(scientific) else scientific


def fold_case(text: str) -> str:
    """A key that is equal for two texts that differ only in letter case or Unicode normal form."""
    return unicodedata.normalize("NFC", text).casefold()


def is_syntactic(name: str) -> bool:
    return _NAME.fullmatch(name) is not None and name not in RESERVED


def quote_r_string(text: str, delimiter: str = '"') -> str:
    """Text as an R string literal, or with a backtick as `mark` as an R name."""
    for plain, escaped in (
        ("\\", "\\\\"),
        (delimiter, "\\" + delimiter),
        ("\n", "\\n"),
        ("\r", "\\r"),
        ("\t", "\\t"),
    ):
        text = text.replace(plain, escaped)
    return f"{delimiter}{text}{delimiter}"


def as_symbol(name: str) -> str:
    """A column's name as it is written in a formula."""
    return name if is_syntactic(name) else quote_r_string(name, "`")


def make_name(name: str) -> str:
    """R's `make.names`, which is how `read.csv` renames a column."""
    if not _NAME.match(name):
        name = "X" + name
    name = re.sub(r"[^\w.]", ".", name)
    return name + "." if name in RESERVED else name
