"""Rewrites pasted LaTeX into the subset that both math-core and an LMS's MathJax interpret alike."""

import re
from dataclasses import dataclass

# The content of a brace group, with up to two levels of nested groups.
GROUP_CONTENT = r"(?:\\.|[^{}\\]|\{(?:\\.|[^{}\\]|\{[^{}]*+\})*+\})*+"
_GROUP = rf"\{{({GROUP_CONTENT})\}}"
_LENGTH = r"[-+]?\s*(?:[\d.]+\s*(?:pt|em|ex|mm|cm|in|bp|pc|mu)|[\d.]*\\(?:jot|\w*skip\w*))"

_COMMAND_ALIASES = {
    "mbox": r"\text",
    "hbox": r"\text",
    "textnormal": r"\text",
    "textup": r"\text",
    "emph": r"\textit",
    "bm": r"\boldsymbol",
    "pmb": r"\boldsymbol",
    "mathbbm": r"\mathbb",
    "mathds": r"\mathbb",
    "nicefrac": r"\tfrac",
    "sfrac": r"\tfrac",
    "textdollar": r"\$",
    "euro": "€",
    # Statistics preambles commonly define these.
    "E": r"\mathbb{E}",
    **{name: rf"\operatorname{{{name}}}" for name in ("Var", "Cov", "Cor", "Corr", "logit")},
    "dotsc": r"\ldots",
    "dotso": r"\ldots",
    "dotsb": r"\cdots",
    "dotsm": r"\cdots",
    "newline": r"\\",
    "cr": r"\\",
}
# These affect only numbering, line breaking or size, which the page and the paper determine.
_IGNORED_COMMANDS = re.compile(
    r"nonumber|notag|allowbreak|nobreak|displaybreak|protect|hfill|centering|noindent|ensuremath|qedhere"
    r"|smash|math[clr]lap|tiny|scriptsize|footnotesize|small|normalsize|large|Large|LARGE|huge|Huge"
    r"|(?:small|med|big)skip"
)
# An empty name removes the environment and keeps its content.
_ENVIRONMENT_ALIASES = {
    **dict.fromkeys(("align", "flalign", "alignat", "alignedat", "split", "eqnarray"), "aligned"),
    **dict.fromkeys(("gather", "multline"), "gathered"),
    **dict.fromkeys(("equation", "displaymath", "math"), ""),
    "smallmatrix": "matrix",
}

_COMMAND = re.compile(
    rf"(?P<row_end>\\\\\*?(?:\s*\[\s*{_LENGTH}\s*\])?)"
    rf"|(?P<ignored>\\(?:label|vspace\*?)\s*{_GROUP})"
    r"|(?P<space>\\hspace\*)|\\(?P<name>[a-zA-Z]+)|\\.|(?P<percent>%)",
    re.DOTALL,
)
_COMMAND_WITH_GROUP = re.compile(
    rf"\\(text(?:bf|it|rm|sf|tt)?|tag\*?|substack|(?:short)?intertext)\s*{_GROUP}|\\.", re.DOTALL
)
_TEXT_TOKEN = re.compile(r"\$((?:\\.|[^$\\])+)\$|\\\((.+?)\\\)|\\.|[_&#]|-{2,}", re.DOTALL)
_TEXT_REPLACEMENTS = {"_": r"\_", "&": r"\&", "#": r"\#", "--": "–", "---": "—"}
_TEXT_COMMAND = re.compile(rf"\\(text(?!color)[a-z]*|fbox)\s*{_GROUP}|\\.", re.DOTALL)
_ESCAPE_BEFORE_SPACE = re.compile(r"(\\[%&$#_{}])(?=\s)|\\.", re.DOTALL)
_ESCAPE_OR_GROUP = re.compile(rf"(\\[%&#_])|\\.|{_GROUP}", re.DOTALL)
_COMMENT = re.compile(
    rf"\\(?:text[a-z]*|[mhf]box)\s*{_GROUP}|\\.|(?P<comment>"
    r"(?:(?<=\s)%+ *[a-zA-Z]{2}|(?:^|(?<=[=+,&{])|(?<=\\\\))[ \t]*%).*)",
    re.MULTILINE,
)
_STRUCTURE_TOKEN = re.compile(
    r"\\begin\{(?P<begin>[a-zA-Z]+)\*?\}"
    r"(?:(?:(?<=ed\})|(?<=array\})|(?<=edat\}))\[[tbc]\]|(?<=matrix\*\})\[[lcr]\])?"
    r"(?:(?:(?<=at\})|(?<=at\*\}))\{\d+\})?"
    r"|\\end\{(?P<end>[a-zA-Z]+)\*?\}|@\{(?:\\[,;: ]|\\q?quad)?\}|\\.|[&{}]",
    re.DOTALL,
)
# TeX ignores white space, which would join the data 3 5 7 into 357. Unbraced arguments are left alone.
_SPACED_NUMBERS = re.compile(
    rf"\\text[a-z]*\s*{_GROUP}|(?:\\[a-z]?(?:frac|binom)|[\^_])\s*\d|\\.|(?P<digit>\d)\s+(?=\d)", re.DOTALL
)
# The same for words, as in P(no disease). Two short runs of letters, as in `n p` or `2 np`, are a product.
_SPACED_WORDS = re.compile(
    rf"\\(?:text[a-z]*|fbox|color|begin\{{[a-z]*array\}})\s*{_GROUP}|\\[a-zA-Z]+|\\."
    r"|(?P<word>[a-zA-Z]{3,}+(?=\s+[a-zA-Z0-9])|[a-zA-Z]{2}(?=\s+[a-zA-Z]{2})|[a-zA-Z0-9](?=\s+[a-zA-Z]{3}))",
    re.DOTALL,
)
_TRAILING_ROW_END = re.compile(r"(?<!\\)\\\\\s*(?=\\end\{|\Z)")


@dataclass
class _Scope:
    """An open environment, or a brace group if `name` is empty."""

    name: str
    column_index: int = 0


def normalise_latex(latex: str) -> str:
    """Return `latex` in the supported subset."""
    latex = _COMMAND.sub(_rewrite_command, latex.strip())
    latex = _COMMAND_WITH_GROUP.sub(_rewrite_group, latex)
    latex = _SPACED_NUMBERS.sub(lambda match: rf"{match['digit']}\;" if match["digit"] else match[0], latex)
    latex = _SPACED_WORDS.sub(lambda match: rf"{match[0]}\;" if match["word"] else match[0], latex)
    return _rewrite_environments(_TRAILING_ROW_END.sub("", latex))


def protect_text_spaces(latex: str) -> str:
    r"""Insert `{}` between an escape such as `\%` and a space in text mode, which math-core would skip."""

    def protect_spaces(command: re.Match[str]) -> str:
        return _ESCAPE_BEFORE_SPACE.sub(lambda match: match[0] + "{}" * bool(match[1]), command[0])

    return _TEXT_COMMAND.sub(protect_spaces, latex)


def move_escapes_out_of_text(latex: str) -> str:
    r"""Move each escape such as `\%` into math mode, since MathJax shows its backslash in text mode."""

    def split_command(command: re.Match[str]) -> str:
        name, content = command.groups()
        if name in (None, "fbox"):
            return command[0]
        split = _ESCAPE_OR_GROUP.sub(lambda m: rf"}}{m[1]}\{name}{{" if m[1] else m[0], content)
        return command[0] if split == content else _group_text_commands(name, split)

    return _TEXT_COMMAND.sub(split_command, latex)


def find_comment(latex: str) -> str | None:
    """Return the first `%` that cannot mean per cent, with the rest of its line."""
    return next((match["comment"].strip() for match in _COMMENT.finditer(latex) if match["comment"]), None)


def _rewrite_command(match: re.Match[str]) -> str:
    if match["row_end"]:
        return r"\\"
    if match["percent"]:
        # To TeX a bare % starts a comment. In a problem it always means per cent.
        return r"\%"
    if match["space"]:
        return r"\hspace"
    if match["ignored"] or _IGNORED_COMMANDS.fullmatch(match["name"] or ""):
        return " "
    return _COMMAND_ALIASES.get(match["name"], match[0])


def _rewrite_group(match: re.Match[str]) -> str:
    command, content = match.groups()
    match command:
        case None:
            return match[0]
        case "tag":
            return r"\qquad" + _split_text("text", f"({content})")
        case "tag*":
            return r"\qquad" + _split_text("text", content)
        case "substack":
            return rf"{{\begin{{matrix}}{content}\end{{matrix}}}}"
        case "intertext" | "shortintertext":
            return "&" + _split_text("text", content) + r"\\"
    return _split_text(command, content)


def _split_text(command: str, content: str) -> str:
    """Return the text command with `content`, closed and reopened around each nested formula."""

    def rewrite_token(match: re.Match[str]) -> str:
        if formula := match[1] or match[2]:
            return rf"}}{{{formula}}}\{command}{{"
        is_code_hyphen = command == "texttt" and match[0].startswith("-")
        return match[0] if is_code_hyphen else _TEXT_REPLACEMENTS.get(match[0], match[0])

    rewritten = _TEXT_TOKEN.sub(rewrite_token, content)
    return rf"\{command}{{{content}}}" if rewritten == content else _group_text_commands(command, rewritten)


def _group_text_commands(command: str, content: str) -> str:
    """Return one group for a text command whose `content` closes and reopens it, without empty commands."""
    return "{" + rf"\{command}{{{content}}}".replace(rf"\{command}{{}}", "") + "}"


def _rewrite_environments(latex: str) -> str:
    """Apply `_ENVIRONMENT_ALIASES`, and enclose rows that are outside any environment in one."""
    scopes: list[_Scope] = []
    outer_separators: set[str] = set()

    def rewrite_token(match: re.Match[str]) -> str:
        token, name = match[0], match["begin"] or match["end"] or ""
        alias = _ENVIRONMENT_ALIASES.get(name, name)
        if token.startswith("@") or (name and not alias):
            return " " * bool(name)
        if match["begin"] or token == "{":
            scopes.append(_Scope(name))
        elif match["end"] or token == "}":
            del scopes[-1:]
        elif token in ("&", r"\\") and not scopes:
            outer_separators.add(token)
        elif token in ("&", r"\\"):
            scope = scopes[-1]
            scope.column_index = scope.column_index + 1 if token == "&" else 0
            # eqnarray has a column for the relation, which `aligned` sets in the right-hand column.
            if scope.name == "eqnarray" and scope.column_index == 2:
                return " "
        return rf"\{'begin' if match['begin'] else 'end'}{{{alias}}}" if name else token

    latex = _STRUCTURE_TOKEN.sub(rewrite_token, latex)
    if r"\\" not in outer_separators:
        return latex
    environment = "aligned" if "&" in outer_separators else "gathered"
    return rf"\begin{{{environment}}}{latex}\end{{{environment}}}"
