"""Convert a workbook cell's value to text, keeping the parts of its number format that carry meaning."""

import re
from datetime import datetime, time
from decimal import Decimal

# A quoted or escaped literal, padding, a bracketed colour or locale, or one other character.
_FORMAT_TOKEN = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]|.', re.DOTALL)
_DENOMINATOR_SUFFIX = re.compile(r"/ ?[0-9]+$")


def format_cell(value: object, number_format: str = "General") -> str:
    """Return `value` as text. `number_format` is an Excel format code. Numbers are never rounded by it."""
    if value is None:
        return ""
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value)
    digits = format_number(value)
    if number_format == "General":
        return digits
    tokens = _get_section_tokens(number_format, value)
    if "%" in tokens:
        return f"{Decimal(digits).scaleb(2):f}%"
    literals = [_get_literal(token) for token in tokens]
    if digits.isdigit() and tokens.count("0") > 1 and not {".", ",", "#", "?", "/", "E"} & {*tokens}:
        return _fill_placeholders(digits, tokens, literals)
    return digits + find_unit("".join(literals))


def format_number(value: float) -> str:
    """Return `value` in positional notation, with at most 15 significant digits for a float."""
    # A spreadsheet keeps 15 significant digits; any more are binary rounding error.
    return str(value) if isinstance(value, int) else format(Decimal(f"{value:.15g}"), "f")


def find_unit(displayed_text: str) -> str:
    """Return the "%" or the denominator, such as "/20", that a format displays beside a number."""
    if "%" in displayed_text:
        return "%"
    suffix = _DENOMINATOR_SUFFIX.search(displayed_text.strip())
    return suffix[0] if suffix else ""


def _get_section_tokens(number_format: str, value: float) -> list[str]:
    """A format has sections for positive numbers, negative numbers and zero, separated by semicolons."""
    sections: list[list[str]] = [[]]
    for token in _FORMAT_TOKEN.findall(number_format):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    return sections[1] if value < 0 and len(sections) > 1 else sections[0]


def _get_literal(token: str) -> str:
    """Return the text that `token` displays whatever the value is."""
    if token[0] in '"\\':
        return token[1:].removesuffix('"')
    return token if token in "-() " else ""


def _fill_placeholders(digits: str, tokens: list[str], literals: list[str]) -> str:
    """Format an identifier: 417 is 00417 with the format 00000, and S00417 with "S"00000."""
    padded = digits.zfill(tokens.count("0"))
    first_width = len(padded) - tokens.count("0") + 1
    groups = iter([padded[:first_width], *padded[first_width:]])
    pairs = zip(tokens, literals, strict=True)
    return "".join(next(groups) if token == "0" else literal for token, literal in pairs).strip()
