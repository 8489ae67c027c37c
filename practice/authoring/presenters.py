"""What the authoring pages display: the preview, the diff of two revisions and the function reference."""

import logging
import time
from dataclasses import dataclass, field
from difflib import SequenceMatcher

from django.template.loader import render_to_string

from bayes_engine import ProblemError, Variant, parse_problem
from bayes_engine.checks import check_single_draw
from bayes_engine.documents import DocumentError
from bayes_engine.errors import SourceLocation
from bayes_engine.formulas.budget import OperationBudget
from bayes_engine.guidance.hints import build_hints
from bayes_engine.marking_scheme import get_key_options
from practice.authoring.checks import SourceError

PREVIEW_DRAW_COUNT = 5
MAX_PREVIEW_OPERATIONS = 1_000_000
# After this much CPU time, the remaining draws are skipped.
MAX_PREVIEW_SECONDS = 0.25

logger = logging.getLogger(__name__)

# SequenceMatcher takes at least quadratic time in the line count.
MAX_DIFF_LINES = 600


@dataclass(frozen=True)
class PreviewPart:
    """The marking of one part in one draw. Values are Markdown, and `letter` is "" if it is the only part."""

    letter: str
    key: str
    accepted_range: str
    mistakes: list[tuple[str, str]]


@dataclass(frozen=True)
class PreviewRow:
    seed: int
    parameter_text: str
    parts: list[PreviewPart]


@dataclass
class ProblemPreview:
    """One draw rendered in full as `html`, and a summary row for each of several draws."""

    seed: int
    title: str = ""
    html: str = ""
    rows: list[PreviewRow] = field(default_factory=list)
    errors: list[SourceError] = field(default_factory=list)
    advice: list[SourceError] = field(default_factory=list)
    is_fixed: bool = False

    @property
    def next_page_seed(self) -> int:
        return (self.seed // PREVIEW_DRAW_COUNT + 1) * PREVIEW_DRAW_COUNT


def build_problem_preview(
    source: str, slug: str, seed: int = 0, files: dict[str, bytes] | None = None
) -> ProblemPreview:
    """Return the preview of `source`. Errors are reported in the result and never raised.

    `seed` selects the same draw as in the publication checks, so a reported error can be reproduced.
    """
    start_time, preview, errors = time.thread_time(), ProblemPreview(seed), list[ProblemError]()
    try:
        problem = parse_problem(source, slug, files=files)
        preview.title, preview.is_fixed = problem.title, problem.is_fixed
        with OperationBudget(problem.file, MAX_PREVIEW_OPERATIONS * min(len(problem.parts), 3)):
            variant, report = check_single_draw(problem, seed)
            errors += report.errors
            preview.advice = [SourceError.from_problem_error(item, source) for item in report.advice[:10]]
            preview.html, preview.rows = _render_variant(variant), [_build_row(variant, seed)]
            for other_seed in range(preview.next_page_seed - PREVIEW_DRAW_COUNT, preview.next_page_seed):
                has_time = time.thread_time() - start_time < MAX_PREVIEW_SECONDS
                if other_seed != seed and has_time and not problem.is_fixed:
                    preview.rows.append(_build_row(problem.draw(other_seed), other_seed))
    except ProblemError as error:
        errors.append(error)
    except DocumentError as error:
        errors = errors or [ProblemError(SourceLocation(slug), str(error))]
    except Exception:
        # An error page would prevent the author from opening the editor to fix the source.
        logger.exception("The preview of %s failed.", slug)
        errors.append(
            ProblemError(SourceLocation(slug), "This cannot be previewed. The server's log says why.")
        )
    preview.rows.sort(key=lambda row: row.seed)
    preview.errors = list(
        dict.fromkeys(SourceError.from_problem_error(error, source) for error in errors[-10:])
    )
    return preview


def _render_variant(variant: Variant) -> str:
    part_names = [part.name for part in variant.parts]
    parts = [
        {
            "variant": part,
            "accepted_range": part.describe_accepted_answers(),
            "hints": [] if part.answer_type.is_manually_graded else build_hints(part, part_names),
            "mistakes": [
                (name, part.format_answer(value), feedback)
                for name, value in part.mistakes.items()
                if (feedback := part.render_feedback(name))
            ],
        }
        for part in variant.parts
    ]
    return render_to_string("practice/authoring/parts/draw.html", {"variant": variant, "parts": parts})


def _summarize_part(part: Variant) -> PreviewPart:
    if part.answer_type.has_options:
        return PreviewPart(part.letter, ", ".join(get_key_options(part.key)), "", [])
    mistakes = [(name, part.format_answer(value)) for name, value in part.mistakes.items()]
    return PreviewPart(part.letter, part.answer, part.describe_accepted_answers(), mistakes)


def _build_row(variant: Variant, seed: int) -> PreviewRow:
    hidden_names = variant.problem.options_parameters
    parameter_text = ", ".join(
        f"{name} = {value}" for name, value in variant.params.items() if name not in hidden_names
    )
    return PreviewRow(seed, parameter_text[:300], [_summarize_part(part) for part in variant.parts])


@dataclass(frozen=True)
class DiffLine:
    change: str  # "same", "removed" or "added"
    number: int
    text: str


def diff_sources(before: str, after: str) -> list[list[DiffLine]] | None:
    """Return the changed hunks with their context lines, or None if a text exceeds `MAX_DIFF_LINES`."""
    old, new = before.split("\n"), after.split("\n")
    if max(len(old), len(new)) > MAX_DIFF_LINES:
        return None
    hunks = []
    for group in SequenceMatcher(None, old, new).get_grouped_opcodes():
        lines = []
        for change, old_start, old_end, start, end in group:
            if change != "equal":
                lines += [DiffLine("removed", index + 1, old[index]) for index in range(old_start, old_end)]
            lines += [
                DiffLine("same" if change == "equal" else "added", index + 1, new[index])
                for index in range(start, end)
            ]
        hunks.append(lines)
    return hunks
