"""The names and numbers by which a file can refer to what is being marked, or to other work."""

from collections.abc import Collection
from dataclasses import dataclass

from bayes_engine.parts import format_part_label
from grading.assignments.manual_marks import MarkTarget
from grading.grade_files.problem_labels import ProblemLabel
from grading.manual_grading.selectors import list_numbered_problems


@dataclass(frozen=True)
class MarkSubject:
    """Identifies the columns of a `MarkTarget` by their headings."""

    title: str
    # The titles of the course's other work, whose columns are never candidates.
    other_titles: Collection[str]
    labels: Collection[ProblemLabel] = ()
    other_labels: Collection[ProblemLabel] = ()
    # For a part: the title and number of the whole problem, and a heading that names the part.
    problem_title: str = ""
    problem_number: int | None = None
    example_heading: str = ""


def describe_subject(target: MarkTarget) -> MarkSubject:
    """Return the titles and labels of `target`, and of the other work in its course."""
    assignment, marked_part = target.assignment, target.assignment_problem
    problems = list_numbered_problems(assignment)
    title = str(marked_part or assignment)
    titles = {
        *map(str, assignment.course.assignments.filter_visible()),
        *(problem.title for problem in problems),
        *(str(part) for problem in problems for part in problem.parts),
    }
    part_labels = {
        ProblemLabel(problem.number, part.part_index)
        for problem in problems
        for part in problem.parts
        if problem.has_parts and problem.number
    }
    if marked_part is None:
        return MarkSubject(title, titles - {title}, other_labels=part_labels)
    marked = next(problem for problem in problems if marked_part in problem.parts)
    part_index = marked_part.part_index if marked.has_parts else None
    labels = {ProblemLabel(marked.number, part_index)} if marked.number else set()
    other_labels = part_labels | {ProblemLabel(problem.number) for problem in problems}
    if not marked.has_parts:
        return MarkSubject(title, titles - {title}, labels, other_labels - labels)
    other_labels |= {ProblemLabel(None, part.part_index) for part in marked.parts}
    if sum(problem.has_parts for problem in problems) == 1:
        labels.add(ProblemLabel(None, part_index))
    example_heading = format_part_label(marked.number, marked_part.part_letter) if marked.number else title
    return MarkSubject(
        title, titles - {title}, labels, other_labels - labels, marked.title, marked.number, example_heading
    )
