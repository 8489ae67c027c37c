"""Rejects entries that the grammar could parse but that have two common meanings."""

import re

from bayes_engine.answers.errors import Unreadable
from bayes_engine.answers.normalization import AMBIGUOUS_SLASH_MESSAGE

_NUMBER = r"[0-9.,]++(?:e[-+]?[0-9]++)?+"
_IMPLICIT_FACTOR = r" *(?:[(\[{√]|(?:pi|e|exp|sqrt|ln|log)(?![a-z]))"
_MIXED_NUMBER = r"[0-9]++ [1-9][0-9]?/[0-9]++"
_NOT_AFTER_MIXED_NUMBER = r"(?<![0-9] [0-9])(?<![0-9] [0-9]{2})"

BRACKETED_COMMENT_MESSAGE = (
    "The part in brackets could be a remark or a factor. Type the value once, or use * to multiply."
)

# Each rule is (trigger characters, pattern, message). The pattern is tried only if the entry has a trigger.
_RULES = (
    (
        "–",
        rf"^[-–(\[]? *{_NUMBER} *%? *– *[-–]?{_NUMBER} *%?[)\]]?$",
        "That dash could mark a range or a subtraction. Type one number, or use - to subtract.",
    ),
    (
        "·",
        r"(?<![0-9.,])[0-9]++·[0-9]++(?![.,])",
        "A raised dot could be a decimal point or a product. Use . for a decimal or * to multiply.",
    ),
    (
        "×x·*",
        r"(?:[×x·] *10 *[-–] *|\* *10 +[-–]|[.,][0-9]++ *\* *10[-–])[0-9]++(?![.,])",
        "The power of ten may have lost its ^. Write it as in 7.6e-4 or 7.6*10^-4, or bracket the product.",
    ),
    (
        "×x·*",
        rf"/ *{_NUMBER} *[×x·*] *10 *(?:\^|\*\*)",
        "It is unclear whether the power of ten is under the line. Write 1/(2*10^3) or (1/2)*10^3.",
    ),
    (
        "e",
        r"[0-9.] *e *(?:\^|\*\*)",
        "That “e” could be a power of ten or the constant e. Write 2e-3 for 0.002, or else 2*e^-3.",
    ),
    (
        "e",
        r"[0-9.] *e(?![a-z]| *[-+–]? *[0-9])|e[-+–]?[0-9]++[.,][0-9]",
        "After “e” comes a whole power of ten, as in 7.6e-4. For the constant, write *e or exp(…).",
    ),
    (
        "e",
        rf"(?:^|[-+*/(;,)\]}}%!]|⁄[0-9]++|{_MIXED_NUMBER}) *e[-+–]?[0-9]",
        "A decimal must come before “e”, as in 1e-4. For the constant, write exp(-4).",
    ),
    (
        "(",
        r"^-?[0-9]++(?:,[0-9]*+|\.)\([0-9]++\)$",
        "Those brackets could mark repeating digits or a product. Type the digits out, or use * to multiply.",
    ),
    # 0.643 (64.3%), 1:4 (0.25) and sqrt(2) (1.414), but not (0.2) (0.7) or 0.5 (1 - 0.3).
    (
        "([",
        rf"[0-9] *[(\[] *{_NUMBER} *% *[)\]]"
        rf"|(?:[0-9]|[a-z]\([^()]*\)) +[(\[] *-?{_NUMBER}(?: */ *{_NUMBER})? *[)\]] *(?:$|[;,)\]])",
        BRACKETED_COMMENT_MESSAGE,
    ),
    (
        "[",
        r"^\[[0-9]+\] +-?[0-9.]",
        "The bracketed number could be a line index or a factor. Leave it out, or use * to multiply.",
    ),
    (
        "^*-–",
        r"(?<![0-9.,])[1-9][0-9]*+\.10(?: *(?:\^|\*\*)|[-–][0-9]++$)",
        "That dot could be a decimal point or a product. Write 5*10^-3 for a power of ten, or else (5.1)^-3.",
    ),
    ("/", r"^[(\[]?-?(?:0/[0-9]{3}|[0-9]++/0[0-9])[0-9]*+ *(?:$|[%;,])", AMBIGUOUS_SLASH_MESSAGE),
    ("x", r"(?<![0-9.,])0x", "“0x” does not begin a decimal number. Use * to multiply."),
    (
        "%",
        rf"(?<![% ]){_NOT_AFTER_MIXED_NUMBER} */ *{_NUMBER} *%|(?:\^|\*\*) *[-+]?{_NUMBER} *%",
        "It is unclear how much the % sign covers. Use brackets, as in (75/2)%, or a decimal.",
    ),
    ("%", r"% *[0-9.]", "A % sign means “per cent” and cannot join two numbers. Put it last."),
    ("!", r"! *!", "The ! sign is doubled. Type it once for a factorial."),
    (
        "^*",
        rf"(?:\^|\*\*) *(?:[-–] *{_NUMBER}|[0-9]*+[.,][0-9]++){_IMPLICIT_FACTOR}",
        "It is unclear where the power ends. Put the whole power in brackets, or use * after it.",
    ),
    (
        "√",
        rf"√ *{_NUMBER}{_IMPLICIT_FACTOR}",
        "It is unclear how much the root covers. Use brackets, as in sqrt(2*pi).",
    ),
    (
        "/",
        rf"(?:[/^√]|\*\*) *{_MIXED_NUMBER}|(?<![0-9.,]){_MIXED_NUMBER} *(?:[/^!]|\*\*)",
        "It is unclear which parts make up the mixed number. Use brackets, as in (2 + 1/4).",
    ),
)
_COMPILED_RULES = [(frozenset(signs), re.compile(pattern), message) for signs, pattern, message in _RULES]
_THOUSANDS_OR_MIXED = re.compile(r"(?<![0-9.,])([0-9]{1,3}) ([1-9][0-9]{2})/([0-9]++)(?![., ][0-9])")


def reject_ambiguous(text: str) -> None:
    """Raise `Unreadable`, with a suggested correction, if the normalized `text` is ambiguous."""
    characters = set(text)
    for triggers, pattern, message in _COMPILED_RULES:
        if not triggers.isdisjoint(characters) and pattern.search(text):
            raise Unreadable(message)
    if " " in characters and "/" in characters:
        for whole, numerator, denominator in _THOUSANDS_OR_MIXED.findall(text):
            if int(numerator) < int(denominator):
                raise Unreadable(
                    f"That could mean {whole}{numerator}/{denominator} or "
                    f"{whole} + {numerator}/{denominator}. Type one of these."
                )
