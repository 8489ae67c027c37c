"""Renders the text that students and graders type.

It is not Markdown, which would alter `a*b*c`, `# comment` and indented code. Only formulas and code are
markup. The result is phrasing content, so it is valid in any element.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from html import escape

from bayes_engine.documents.delimiters import (
    CELL_REFERENCE,
    ENVIRONMENTS,
    FORMULA_PATTERNS,
    FormulaSpan,
    find_environment_end,
    is_literal_dollar,
    is_prose,
)
from bayes_engine.documents.errors import DocumentError
from bayes_engine.documents.html import PAGE_WRITER, attach_punctuation
from bayes_engine.documents.mathml import convert_latex

MAX_WRITTEN_LENGTH = 20_000
# These two bound the time to render. Whatever exceeds them is shown as typed.
MAX_FORMULA_COUNT = 1_000
MAX_FORMULA_LENGTH = 4_000
MAX_ERROR_COUNT = 5

_MAX_CACHED_LENGTH = 200
_MAX_EXCERPT_LENGTH = 40

_INVALID_CHARACTER = re.compile("[\0\ud800-\udfff]")
_LINE_END = re.compile(r"\r\n?")
_TOKEN = re.compile(
    r"^[ \t]*+(?P<fence>`{3,}+)[ \t]*+(?P<language>[\w+#-]*+|\{[^{}\n]*+\})[ \t]*+\n"
    r"(?P<code>.*?)(?:^[ \t]*+(?P=fence)`*+[ \t]*+$\n?|\Z)"
    r"|(?P<inline_code>(?<![`$])`[^`\n]++`(?!`))"
    # The operator of R's `fit$draws`, and the anchor of a regular expression.
    rf"|(?<=[\w)\]])\$(?=[^\W\d]|`)|\$(?=[\"'])|{CELL_REFERENCE}"
    rf"|(?P<opening>\$\$?|\\[(\[]|\\begin\{{(?P<environment>{ENVIRONMENTS})\}})"
    r"|(?P<dollar>\\\$)|\\\\",
    re.DOTALL | re.MULTILINE,
)
_BLANK_REST_OF_LINE = re.compile(r"[ \t]*+\n")


@dataclass(frozen=True)
class WrittenHtml:
    """`errors` explains the first formulas that are shown as typed. Plain text has no markup."""

    html: str
    errors: tuple[str, ...]
    has_markup: bool


def to_written_html(text: str) -> WrittenHtml:
    """Return `text` as safe HTML for a page that loads maths.css. No text raises an error."""
    text = _INVALID_CHARACTER.sub("\ufffd", _LINE_END.sub("\n", text))
    writer = _Writer(text)
    content = attach_punctuation("".join(writer.write_text()))
    html = f'<span class="written-text">{content}</span>' if text else ""
    return WrittenHtml(html, tuple(dict.fromkeys(writer.errors))[:MAX_ERROR_COUNT], "<" in content)


class _Writer:
    def __init__(self, text: str) -> None:
        self.text = text
        self.errors: list[str] = []
        self.formula_count = 0

    def write_text(self) -> Iterator[str]:
        position = 0
        while token := _TOKEN.search(self.text, position):
            yield escape(self.text[position : token.start()])
            markup, position = self._write_token(token)
            yield markup
        yield escape(self.text[position:])

    def _write_token(self, token: re.Match[str]) -> tuple[str, int]:
        """Return the markup of what starts at `token`, and the index at which it ends."""
        if token["fence"]:
            return _write_code_block(token["language"], token["code"]), token.end()
        if token["inline_code"]:
            # The backticks stay, because they are part of a quoted name in R.
            return f"<code>{escape(token[0])}</code>", token.end()
        if token["opening"] and self.formula_count <= MAX_FORMULA_COUNT:
            return self._write_formula(token)
        return "$" if token["dollar"] else escape(token[0]), token.end()

    def _write_formula(self, opening: re.Match[str]) -> tuple[str, int]:
        start, end = opening.span()
        self.formula_count += 1
        try:
            if self.formula_count > MAX_FORMULA_COUNT:
                raise DocumentError(f"Only the first {MAX_FORMULA_COUNT:,} formulas are typeset.")
            if (span := _match_formula(opening)) is None:
                return escape(opening[0]), end
            end = start + span.end
            convert = _convert_short_formula if len(span.latex) <= _MAX_CACHED_LENGTH else _convert_formula
            markup = convert(span.latex, span.is_display)
        except DocumentError as error:
            source = self.text[start:end]
            excerpt = source[:_MAX_EXCERPT_LENGTH] + "…" * (len(source) > _MAX_EXCERPT_LENGTH)
            self.errors.append(f"{excerpt} is shown as typed. {error}")
            return f'<code class="doc-error">{escape(source)}</code>', end
        # A displayed formula is a block, which ends its line already.
        line_end = _BLANK_REST_OF_LINE.match(self.text, end) if span.is_display else None
        return markup, line_end.end() if line_end else end


def _match_formula(opening: re.Match[str]) -> FormulaSpan | None:
    r"""Return the formula at `opening`, with indexes relative to it, or None if `opening` is text.

    Raise `DocumentError` for an unclosed environment or `\[`. A lone `\(` is text: it starts a function in R.
    """
    text, start, delimiter = opening.string, opening.start(), opening[0]
    source = text[start : start + MAX_FORMULA_LENGTH]
    if environment := opening["environment"]:
        if end := find_environment_end(source, 0):
            return FormulaSpan(0, end, source[:end], environment != "math")
        closing = rf"\end{{{environment}}}"
    elif match := FORMULA_PATTERNS[delimiter].match(source):
        latex, end = match[1], match.end()
        if delimiter.startswith("$") and _is_text(delimiter, text[start - 1 : start], latex, source[end:]):
            return None
        return FormulaSpan(0, end, latex, delimiter in ("$$", r"\["))
    elif delimiter == r"\[":
        closing = r"\]"
    else:
        return None
    raise DocumentError(f"No {closing} follows it within {MAX_FORMULA_LENGTH:,} characters.")


def _is_text(delimiter: str, before: str, content: str, after: str) -> bool:
    """Whether the dollar signs around `content` are prices or code, and not the delimiters of a formula."""
    if content.isspace():
        return True
    if delimiter == "$$":
        return is_prose(content)
    if content != content.strip() and is_prose(content):
        return True
    # In `$10, so $\theta$`, the second sign opens a formula.
    if content[-1].isspace() and not content[0].isspace() and (content[0].isdigit() or after[:1] == "\\"):
        return "\\" not in content
    # As in `$n$th`. In `$5 for x_1 and $6` and `$DATA_DIR/$name`, the second sign starts a word.
    if after[:1].isalnum() and "\\" not in content and not (len(content) <= 3 and content[-1].isalnum()):
        return True
    return ("\n" in content and "\\" not in content) or is_literal_dollar(before, content, after[:80])


def _convert_formula(latex: str, is_display: bool) -> str:
    tree = convert_latex(latex, is_display)
    if not "".join(tree.itertext()).strip() or tree.find(".//mphantom") is not None:
        raise DocumentError("It has content that would be invisible.")
    return PAGE_WRITER.write_mathml(tree, is_display)


# A preview converts the same formulas after each edit. The problems' formulas have a cache of their own.
_convert_short_formula = lru_cache(maxsize=2048)(_convert_formula)


def _write_code_block(language: str, code: str) -> str:
    label = f"<small>{escape(language)}</small>" if language else ""
    return PAGE_WRITER.write_scroll_region("span", "Code", f"{label}<code>{escape(code)}</code>")
