"""A ready 12-week course: a set for each week and two exams, read from the set files in this directory."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

from bayes_engine.problem_sets import ProblemSet, load_set

WEEK_COUNT = 12
# The week that each exam follows, by the stem of its file.
_EXAM_WEEKS = {"midterm": 6, "final": WEEK_COUNT}


@dataclass(frozen=True)
class SyllabusItem:
    """The homework of `week`, counted from 1, or the exam that follows it. `name` is the stem of its file."""

    name: str
    week: int
    is_exam: bool
    content: ProblemSet


@cache
def load_syllabus() -> tuple[SyllabusItem, ...]:
    """Return the sets of the course, in teaching order."""
    weeks = {f"week-{week:02}": week for week in range(1, WEEK_COUNT + 1)} | _EXAM_WEEKS
    return tuple(
        SyllabusItem(name, week, name in _EXAM_WEEKS, load_set(Path(__file__).with_name(f"{name}.toml"))[0])
        for name, week in sorted(weeks.items(), key=lambda item: item[1])
    )
