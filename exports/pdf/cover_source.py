"""Generates the Typst source of what precedes a paper's problems: its title block, or its cover."""

from collections.abc import Iterable, Sequence
from decimal import Decimal

from bayes_engine.documents import to_typst, to_typst_string
from exports.pdf.papers import Cover, Paper, Question

# With more problems, the table of points has a column for each and omits their parts.
_MAX_POINTS_ROWS = 12
# The digits that fit on one line of that table, by `large_print`.
_STRIP_LENGTHS = {False: 90, True: 48}


def format_quantity(number: Decimal | float | None, noun: str) -> str:
    return "" if number is None else f"{float(number):g} {noun}{'' if number == 1 else 's'}"


def sum_points(questions: Iterable[Question]) -> Decimal | None:
    points = [question.points for question in questions if question.points is not None]
    return sum(points, Decimal(0)) if points else None


def write_front_matter(cover: Cover, paper: Paper, cell_help: str) -> list[str]:
    """Return the calls before the first problem. `cell_help` is the call that explains the cells, or ""."""
    options, title = cover.options, to_typst_string(cover.title)
    # A scannable paper without a name asks for it in the header of every page.
    has_identity_box = bool(paper.name) or (options.name_box and not paper.scan_secret)
    identity = _write_strings(paper.name, paper.student_id) if has_identity_box else "none"
    instructions, total = to_typst(cover.instructions), sum_points(paper.questions)
    summary = ", ".join(
        filter(None, (format_quantity(len(paper.problems), "problem"), format_quantity(total, "point")))
    )
    if not options.cover:
        subtitle = " · ".join(filter(None, (options.course, options.date, options.duration, summary)))
        return [f"title-block({title},{to_typst_string(subtitle)},{identity},{instructions})", cell_help]
    details = {"Date": options.date, "Duration": options.duration, "Contents": summary}
    rows = "".join(f"{_write_strings(name, value)}," for name, value in details.items() if value)
    return [
        f"cover-title({to_typst_string(options.course)},{title},({rows}),{identity})",
        f'cover-section("Instructions",{instructions})' if cover.instructions.strip() else "",
        'instruction("A formula sheet follows the last problem.")' if options.formula_sheet else "",
        f'cover-section("How to answer",{cell_help})' if cell_help else "",
        f'cover-section("Points",{_write_points(paper, options.large_print)})' if total is not None else "",
        "pagebreak(weak:true)",
    ]


def _write_points(paper: Paper, is_large_print: bool) -> str:
    rows = [
        (str(number), _format_part_points(parts), _format_points(parts))
        for number, parts in enumerate(paper.problems, 1)
    ]
    rows.append(("Total", "", _format_points(paper.parts)))
    if len(paper.problems) > _MAX_POINTS_ROWS:
        column_width = max(5, *(len(points) for *_, points in rows)) + 1
        entries = ",".join(_write_strings(label, points) for label, _, points in rows)
        return f"points-strips({_STRIP_LENGTHS[is_large_print] // column_width},{entries})"
    step = 1 if any(parts for _, parts, _ in rows) else 2
    lines = (_write_strings(*row[::step]) for row in [("Problem", "Parts", "Points"), *rows])
    return f"points-table({','.join(lines)})"


def _format_points(parts: Sequence[Question]) -> str:
    return f"{(sum_points(parts) or Decimal(0)).normalize():f}"


def _format_part_points(parts: Sequence[Question]) -> str:
    return "\u2003".join(
        f"({part.variant.letter})\xa0{_format_points([part])}" for part in parts if part.variant.letter
    )


def _write_strings(*texts: str) -> str:
    return f"({','.join(map(to_typst_string, texts))},)"
