r"""Locates comments and formulas in Markdown source, before the Markdown parser can alter them.

Formulas are delimited by `$`, `$$`, `\( \)`, `\[ \]` or a bare math environment. Code is skipped.
"""

import re
from dataclasses import dataclass

from bayes_engine.documents.latex import GROUP_CONTENT

_NOT_BLANK_LINE = r"(?!\n[ \t>]*\n)"
_CODE = (
    r"^[ \t>]*+(?:(?:[-+*]|\d+[.)])[ \t]+)?(?P<fence>`{3,}+(?=[^`\n]*$)|~{3,}+)"
    r".*?(?:\n[ \t>]*+(?P=fence)[`~]*[ \t]*$|\Z)"
    r"|(?P<quotation>``[^`\n]+?''(?![^`\n]*(?<!\s)`))"
    rf"|(?P<backticks>`++)(?:(?:{_NOT_BLANK_LINE}.)*?(?<!`)(?P=backticks)(?!`))?"
)
ENVIRONMENTS = (
    r"(?:(?:fl)?align(?:ed)?(?:at)?|gather(?:ed)?|equation|eqnarray|multline|split|(?:display)?math"
    r"|array|d?cases|(?:[pbBvV]|small)?matrix)\*?"
)
CELL_REFERENCE = r"\$[A-Z]{1,2}\$\d"  # A spreadsheet's $A$1
_FLAGS = re.DOTALL | re.MULTILINE
_COMMENT_TOKEN = re.compile(rf"{_CODE}|\\.|(?P<comment><!--.*?(?:-->|(?P<unclosed>\Z)))", _FLAGS)
_PROSE_TOKEN = re.compile(rf"{_CODE}|\\.", _FLAGS)
_FORMULA_TOKEN = re.compile(
    rf"{_CODE}|<https?://[^\s<>]*+>|\]\(https?://[^\s()]*+|{CELL_REFERENCE}"
    rf"|(?P<opening>\$\$?|\\[(\[]|\\begin\{{(?P<environment>{ENVIRONMENTS})\}})|\\.",
    _FLAGS,
)

# The argument of \text can contain formulas of its own, whose delimiters do not close the outer one.
_TEXT_GROUP = rf"\\(?:text[a-z]*|[mh]box)\s*\{{{GROUP_CONTENT}\}}"
FORMULA_PATTERNS = {
    "$": re.compile(rf"\$((?:{_TEXT_GROUP}|\\.|{_NOT_BLANK_LINE}[^$\\])++)\$", re.DOTALL),
    "$$": re.compile(r"\$\$((?:\\.|[^$\\]|\$(?!\$))++)\$\$", re.DOTALL),
    r"\(": re.compile(rf"\\\(((?:{_TEXT_GROUP}|\\[^()]|{_NOT_BLANK_LINE}[^\\])++)\\\)", re.DOTALL),
    r"\[": re.compile(r"\\\[((?:\\[^\[\]]|[^\\])++)\\\]", re.DOTALL),
}
_ENVIRONMENT_BOUNDARY = re.compile(r"\\(begin|end)\{[a-zA-Z*]+\}|\\.", re.DOTALL)
_BLANK_LINE = re.compile(r"\n[ \t>]*\n")
_LATEX_SYNTAX = re.compile(r"\\[a-zA-Z]|[\^_{=]")
_AMOUNT = re.compile(r"[-−]?\.?\d")
_TWO_WORDS = re.compile(r"[^\W\d]{2}[,.]?\s+[^\W\d]{2}")
_PROSE_WORD = re.compile(r"\b(?:and|or|to|is|in|for|per|the|about|each|i\.e|US|CA|AU|NZ|HK)\b")
_PHRASE = re.compile(r"[^\W\d]{3}[,.;:]?\s+[^\W\d]{2}|[^\W\d]{2}[,.;:]?\s+[^\W\d]{3}")
_ARGUMENT_LIST = re.compile(r"(?<=\w)\([^()]*\)")
_INNER_BRACKETS = re.compile(r"[(\[][^()\[\]]*[)\]]")
_SUBSCRIPTED_NAME = re.compile(r"\b(?:[^\W\d]|Var|Cov|Pr)\Z")
_QUOTE_PREFIX = re.compile(r"[ \t]*(?:>[ \t]*)+")
_CONTAINER_PREFIX = re.compile(r"[ \t>]*")


@dataclass(frozen=True, slots=True)
class FormulaSpan:
    """`source[start:end]` is the formula with its delimiters."""

    start: int
    end: int
    latex: str
    is_display: bool


def strip_comments(source: str) -> str:
    """Remove each closed HTML comment outside code, and its line if the line has nothing else."""
    if "<!--" not in source:
        return source
    result, position = "", 0
    for match in _COMMENT_TOKEN.finditer(source):
        if match["comment"] and match["unclosed"] is None:
            result += source[position : match.start()]
            position = match.end()
            line_start = result.rfind("\n") + 1
            remainder, newline, _ = source[position : position + 200].partition("\n")
            if newline and not remainder.strip() and not result[line_start:].strip():
                result, position = result[:line_start], position + len(remainder) + 1
    return result + source[position:]


def replace_latex_quotes(source: str) -> str:
    """Convert LaTeX's double quotation marks, whose backticks Markdown would pair as a code span."""
    return _PROSE_TOKEN.sub(lambda match: f"“{match[0][2:-2]}”" if match["quotation"] else match[0], source)


def find_formulas(source: str) -> list[FormulaSpan]:
    """Return the formulas of `source` in order. An opening delimiter without a closing one is text."""
    spans, position, allow_environments = [], 0, True
    while token := _FORMULA_TOKEN.search(source, position):
        span, position = None, token.start() + 2 if token["quotation"] else token.end()
        if token["environment"] and allow_environments:
            span = _match_environment(source, token.start())
            # Scanning to the end once for each unclosed environment would take quadratic time.
            allow_environments = span is not None
        elif token["opening"] in FORMULA_PATTERNS:
            span = _match_delimiters(source, token.start(), token["opening"])
        if span:
            spans.append(span)
            position = span.end
    return spans


def find_environment_end(source: str, start: int) -> int | None:
    """Return the index after the environment that begins at `start`, or None if it is never closed."""
    depth = 0
    for match in _ENVIRONMENT_BOUNDARY.finditer(source, start):
        depth += {"begin": 1, "end": -1}.get(match[1], 0)
        if depth == 0:
            return match.end()
    return None


def _match_environment(source: str, start: int) -> FormulaSpan | None:
    if (end := find_environment_end(source, start)) is None:
        return None
    latex = _strip_quote_markers(source, start, source[start:end])
    return FormulaSpan(start, end, latex, not latex.startswith(r"\begin{math}"))


def _match_delimiters(source: str, start: int, opening: str) -> FormulaSpan | None:
    if not (match := FORMULA_PATTERNS[opening].match(source, start)):
        return None
    latex, end = match[1], match.end()
    before, after = source[source.rfind("\n", 0, start) + 1 : start], source[end : end + 80]
    starts_line = bool(_CONTAINER_PREFIX.fullmatch(before))
    if opening == "$" and is_literal_dollar(before[-1:], latex, after):
        return None
    if opening == "$$" and _BLANK_LINE.search(latex) and not (starts_line and _LATEX_SYNTAX.search(latex)):
        return None
    is_alone = starts_line and not after.partition("\n")[0].strip()
    if opening == "$$" and not starts_line and latex[0].isspace() and is_prose(latex):
        return None
    if opening == r"\[" and not is_alone and _is_literal_bracket(before[-4:], latex):
        return None
    return FormulaSpan(start, end, _strip_quote_markers(source, start, latex), opening in ("$$", r"\["))


def _is_literal_bracket(before: str, content: str) -> bool:
    r"""Whether `{before}\[{content}\]` within a sentence is Markdown's escape for literal brackets."""
    if content[0].isspace() or re.search(r"\\[a-zA-Z]", content):
        return False
    if _SUBSCRIPTED_NAME.search(before):  # E[X|Y], x[i+1]
        return True
    if re.search(r"[\\^_{=<>|]", content):
        return False
    if _ARGUMENT_LIST.search(content):
        return is_prose(content)  # [Hint: use f(x)]
    if "," in content:  # [0, 1]
        return True
    # [2 marks], [95% CI], [1-3]
    has_word = bool(re.search(r"[^\W\d]{3}|[A-Z]{2}|[^\W\d]\.", content))
    return not re.search(r"[+*/]", content) and (has_word or not any(map(str.isalpha, content)))


def is_prose(content: str) -> bool:
    """Whether `content` has no LaTeX syntax, and has words outside the arguments of a function."""
    text = _ARGUMENT_LIST.sub("", content)
    return not _LATEX_SYNTAX.search(content) and bool(_PROSE_WORD.search(text) or _PHRASE.search(text))


def _ends_inside_parentheses(content: str, after: str) -> bool:
    """Whether `content` opens a parenthesis that `after` closes, as in `$5 (US$)` or `($/kg) or ($/h)`."""
    if not re.match(r"[^\s($]*\)", after) or "\\" in content:
        return False
    return "(" in _INNER_BRACKETS.sub("", content).rpartition(")")[2]


def is_literal_dollar(before: str, content: str, after: str) -> bool:
    """Whether the dollar signs in `{before}${content}${after}` are text, as in prices or R's `data$x`."""
    starts_with_amount = bool(_AMOUNT.match(content))
    if starts_with_amount and content[-1].isspace() and after[:1].isdigit():
        return True
    if _ends_inside_parentheses(content, after) or (starts_with_amount and is_prose(content)):
        return True
    if _LATEX_SYNTAX.search(content) or content == ")":  # $P($heads$)$
        return False
    is_padded = content[0].isspace() or content[-1].isspace()
    return (
        (bool(_AMOUNT.match(content.lstrip())) and bool(re.match(r"\.?\d", after)))  # $5-$10
        or (bool(re.fullmatch(r" ?\d[\d.,]*\s*(?:[-–—/]|to|or|and)\s*", content)))  # $ 5 - $ 10
        or (before.isdigit() and content.rstrip()[-1:].isdigit())  # 5$ or 10$
        or (starts_with_amount and content[-1].isspace() and after[:1].isalpha())  # $5 and $x$
        or (before.isalpha() and content[0].isalpha() and len(content) > 2 and after[:1].isalpha())
        or (is_padded and bool(_TWO_WORDS.search(content)))  # in $ and the gain in $
        or content.startswith(")")  # Cost ($), gain ($)
        or (content.startswith(" |") and not content.rstrip().endswith("|"))  # | in $ | in $ |
        or (starts_with_amount and " | " in content)  # | $5 | 7$ |
        or "`" in content
    )


def _strip_quote_markers(source: str, start: int, latex: str) -> str:
    """Remove the block quote's `>` markers from the continuation lines of the formula at `start`."""
    if "\n" in latex and (prefix := _QUOTE_PREFIX.match(source, source.rfind("\n", 0, start) + 1)):
        return re.sub(rf"\n(?:[ \t]*>){{1,{prefix[0].count('>')}}}", "\n", latex)
    return latex
