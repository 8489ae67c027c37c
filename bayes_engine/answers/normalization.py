"""Normalizes an entry's characters, and removes what R, Python and MATLAB print around a value.

NFKC is not applied to the whole text, because it turns 0.5² into 0.52 and 1½ into 11/2.
"""

import re
import unicodedata

from bayes_engine.answers.errors import Unreadable

MAX_LENGTH = 500
AMBIGUOUS_SLASH_MESSAGE = (
    "That slash could be a decimal mark or a division. Use . for a decimal, or ÷ with a space on each side."
)

_SPELLINGS = {
    "-": "−‐‑⁃˗➖ー",
    "–": "‒—―﹘",  # Long dashes stay apart from the minus sign, as they may mark a range.
    "+": "➕",
    "*": "∗⁎\u2062",
    "×": "✕✖⨯",
    "·": "⋅∙•・",
    "/": "÷∕➗",
    "^": "ˆ",
    ".": "٫。",
    ",": "،、\u2063",
    ";": "؛\u037e",
    ":": "∶꞉",
    "'": "’ʼ٬",
    "%": "٪",
    "=": "≈≃≅≒~∼〜～",
    "<": "≤⩽",
    ">": "≥⩾",
    "[": "【",
    "]": "】",
    "...": "…",
    " pi ": "πΠ𝜋",
    "e": "ℯⅇ",
    "  ": "\t\n\r\v\f\u2028\u2029",  # Wider than the one space that may group digits.
    "": "\ufe0e\ufe0f",
}
_REPLACEMENTS = {character: plain for plain, characters in _SPELLINGS.items() for character in characters}
_SCRIPT_DIGITS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻₀₁₂₃₄₅₆₇₈₉", "0123456789+-0123456789")
_SMALL_FRACTION = re.compile("([⁰¹²³⁴-⁹]+)[/⁄]([₀-₉]+)")
_SUPERSCRIPT = re.compile("[⁺⁻]?[⁰¹²³⁴-⁹]+")
_LOG_BASE = re.compile("(?<=log)[₀-₉]+")
# Persian writes its decimal mark as a slash.
_PERSIAN_SLASH = re.compile("[۰-۹]/[۰-۹]")
_WIDE_SPACE = re.compile(" {3,}")

_FLOAT = r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]+)?"
_MODULE = r"(?<![\w.])(?:(?:np|numpy|jnp|torch)\.)?"

_PROMPT = re.compile(r"^(?:(?:#+>?|out ?\[[0-9]+\]:|ans *=) *)+")
_TYPE = rf"{_MODULE}(?:(?:float|u?int)(?:8|16|32|64)?|decimal)"
_GAP_BETWEEN_SCALARS = re.compile(rf"(?<=\)) +(?={_TYPE}\()")
_SCALAR = re.compile(rf"{_TYPE}\( *(['\"]?)({_FLOAT})\1 *\)")
_FRACTION = re.compile(r"(?<![\w.])fraction\((-?[0-9]+), ([0-9]+)\)")
_ARRAY = re.compile(
    rf"{_MODULE}(?:array|tensor)\( *(\[[^\[\]]*\]|{_FLOAT})(?: *, *(?:dtype|weak_type)=[\w.]+)* *\)"
)
_SCIPY_INTERVAL = re.compile(r"^confidenceinterval\(low=([^,]+), high=([^,]+)\)$")
_QUOTED_R_STRING = re.compile(r'^\[1\] +"([^"]*)"$')
_R_LINE_INDEX = re.compile(r" +(?:#+>? *)?\[[0-9]+\](?= )")
# R's "[1] 100 120" and NumPy's "[0.5 -0.2]", in which white space always separates values.
_VECTOR = re.compile(rf"(?:^\[1\] +|\[ *)({_FLOAT}(?: +{_FLOAT})+)(?:$| *\](?=$|[,)]))")

# Dots before another number mean "to", as in 0.39...0.86.
_ELLIPSIS = re.compile(r"(?<=[.,])([0-9]++) ?\.\.\.(?= *(?:$|[)\]\[,;%*/]|to|and))")
# At least three equal digits, or a longer group twice.
_REPETITION = re.compile(r"([0-9])\1\1$|([0-9]{2,12}?)\2$")
_EXPANDED_DIGIT_COUNT = 24


def strip_entry(text: str) -> str:
    """Return `text` stripped. Raise `Unreadable` if it is blank or longer than `MAX_LENGTH`."""
    if len(text) > MAX_LENGTH:
        raise Unreadable(f"That is too long: an entry may have up to {MAX_LENGTH} characters.")
    if stripped := text.strip():
        return stripped
    raise Unreadable("The box is empty. Type an answer first.")


def normalize_entry(text: str) -> str:
    """Return `text` in lower case and, where possible, in ASCII.

    Raise `Unreadable` if it is blank, too long, or has a control character or an ambiguous Persian slash.
    """
    text = strip_entry(text)
    if not (text.isascii() and text.isprintable()):
        if _PERSIAN_SLASH.search(text):
            raise Unreadable(AMBIGUOUS_SLASH_MESSAGE)
        text = "".join(map(_normalize_character, text)).lower()
        text = _SMALL_FRACTION.sub(lambda match: f" {match[1]}⁄{match[2]} ".translate(_SCRIPT_DIGITS), text)
        text = _SUPERSCRIPT.sub(lambda match: f"^({match[0].translate(_SCRIPT_DIGITS)})", text)
        text = _LOG_BASE.sub(lambda match: match[0].translate(_SCRIPT_DIGITS), text)
    if "   " in text:
        text = _WIDE_SPACE.sub("  ", text)
    return text.strip().lower() or strip_entry("")


def _normalize_character(character: str) -> str:
    if character in _REPLACEMENTS:
        return _REPLACEMENTS[character]
    category = unicodedata.category(character)
    if category == "Nd":
        return str(unicodedata.decimal(character))
    if category == "Zs":
        return " "
    if category == "Cf":
        return ""
    if category in ("Cc", "Cs"):
        raise Unreadable(f"There is a hidden character (U+{ord(character):04X}) here. Please retype it.")
    decomposition_tag = unicodedata.decomposition(character).partition(" ")[0]
    if decomposition_tag == "<fraction>":
        return f" {unicodedata.normalize('NFKC', character)} "
    if decomposition_tag in ("<wide>", "<narrow>", "<small>", "<font>"):
        return "".join(map(_normalize_character, unicodedata.normalize("NFKC", character)))
    return character


def unwrap_output(text: str) -> str:
    """Return `text` without console prompts and type wrappers, such as `##` and `np.float64(...)`."""
    text = _PROMPT.sub("", text)
    text = _QUOTED_R_STRING.sub(r"\1", text)
    if text.startswith("[1] "):
        text = _R_LINE_INDEX.sub("", text)
    if "[" in text:
        text = _VECTOR.sub(lambda match: f"[{'; '.join(match[1].split())}]", text)
    if "(" in text:
        text = _GAP_BETWEEN_SCALARS.sub(";", text)
        # The brackets stay, so that np.float64(-2)**2 is still 4.
        text = _SCALAR.sub(r"(\2)", text)
        text = _FRACTION.sub(r"(\1/\2)", text)
        text = _ARRAY.sub(lambda match: f"({match[1].strip('[]')})", text)
        text = _SCIPY_INTERVAL.sub(r"(\1, \2)", text)
    return text


def expand_ellipses(text: str) -> str:
    """Remove each trailing ellipsis: extend repeating digits (0.1666...), and keep others (0.642857...)."""
    return _ELLIPSIS.sub(_expand_digits, text) if "..." in text else text


def _expand_digits(match: re.Match[str]) -> str:
    if not (repetition := _REPETITION.search(match[1])):
        return match[1]
    period = repetition[1] or repetition[2]
    return match[1] + period * (_EXPANDED_DIGIT_COUNT // len(period))
