"""Carry rubrics to another version of a problem, to a draft's new rows, and to a copy of the course."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence, Set

from django.db.models import Model

from bayes_engine import Problem
from courses.models import Course, Role
from courses.rules import normalize_text
from grading.models import Assignment, AssignmentProblem, Grade, Regrade, Rubric, RubricItem
from grading.rubrics.source_items import build_source_items, calculate_default_maximum, list_source_points
from practice.models import load_part

# It keeps "O'Neil" and an e-mail address whole, and leaves out the ending of "Ada's".
_WORD_PATTERN = re.compile(r"\w+(?:(?:[.@]|['’](?!s\b))\w+)*")


def _has_same_items(first: Problem, second: Problem) -> bool:
    old, new = ([(points, text.text) for points, text in problem.rubric] for problem in (first, second))
    return old == new


def _has_grades(assignment_problem: AssignmentProblem) -> bool:
    return Grade.objects.filter(problem_instance__assignment_problem=assignment_problem).exists()


def list_parts_retaining_rubric(regrade: Regrade) -> list[AssignmentProblem]:
    """Return the graded parts whose own rubric `regrade` changes, which therefore keep the earlier one."""
    return [
        part
        for part in regrade.parts
        if _has_grades(part)
        and not _has_same_items(
            *(
                load_part(pk, part.step_parts, part.part)
                for pk in (regrade.old_version_id, regrade.version_id)
            )
        )
    ]


def update_source_items(assignment_problem: AssignmentProblem, old_problem: Problem) -> None:
    """Follow the problem's own rubric from `old_problem` to its present version, unless a grade exists.

    With a grade, the rubric stays as it is, and its page shows the differences. The caller holds the lock.
    """
    problem = assignment_problem.problem
    if _has_same_items(old_problem, problem) or _has_grades(assignment_problem):
        return
    if rubric := Rubric.objects.filter(assignment_problem=assignment_problem).first():
        rubric.items.filter(text="").delete()
        RubricItem.objects.bulk_create(build_source_items(rubric, assignment_problem))
        if sum(list_source_points(old_problem)) != sum(list_source_points(problem)):
            rubric.maximum = calculate_default_maximum(assignment_problem)
        rubric.revision += 1
        rubric.save(update_fields=["maximum", "revision"])


def move_rubrics(old_rows: Sequence[AssignmentProblem], new_rows: Iterable[AssignmentProblem]) -> None:
    """Move each rubric of `old_rows`, which have no grades, to the new row for the same problem and part."""
    rubrics = Rubric.objects.filter(assignment_problem__in=old_rows)
    candidates = defaultdict(list)
    for old_row in old_rows if rubrics.exists() else ():
        candidates[_get_part_key(old_row)].append(old_row)
    for row in new_rows:
        if matches := candidates[_get_part_key(row)]:
            old_row = matches.pop(0)
            if rubrics.filter(assignment_problem=old_row).update(assignment_problem=row):
                update_source_items(row, old_row.problem)


def _get_part_key(row: AssignmentProblem) -> tuple[str, str, str]:
    return row.problem.slug, row.step_parts, row.part


def collect_student_words(course: Course) -> set[str]:
    """Return the normalised words of the students' names, IDs, usernames and e-mail addresses."""
    students = course.memberships.filter(role=Role.STUDENT)
    words = set()
    for name, *identifiers in students.values_list("name", "email", "student_id", "username"):
        # Initials and short IDs would match symbols and numbers.
        words |= {word for word in _WORD_PATTERN.findall(name) if len(word) > 1}
        words |= {identifier for identifier in identifiers if len(identifier) > 3}
    return set(map(normalize_text, words))


def _redact_students(text: str, student_words: Set[str]) -> str:
    """Replace each of `student_words` in `text`, except a plain lower-case word such as "mark"."""

    def redact_word(match: re.Match[str]) -> str:
        word = match[0]
        is_plain = word.isalpha() and word.islower()
        return "[name]" if not is_plain and normalize_text(word) in student_words else word

    return _WORD_PATTERN.sub(redact_word, text)


def copy_rubrics(source_id: int, draft: Assignment, student_words: Set[str]) -> None:
    """Give `draft` the rubrics of the assignment `source_id`, with `student_words` redacted.

    A saved comment that has one is about that student, and is omitted.
    A rubric belongs to an `AssignmentProblem`, so the draft gets rows. Publishing keeps or replaces them.
    """
    rubrics = Rubric.objects.filter(assignment_problem__assignment=source_id)
    by_problem = {
        row.assignment_problem_id: row for row in rubrics.prefetch_related("items", "saved_comments")
    }
    for row in AssignmentProblem.objects.filter(assignment=source_id) if by_problem else ():
        rubric = by_problem.get(row.pk)
        _save_as_new(
            row, assignment=draft, void=False, expects_online_work=row.problem.answer_type.expects_online_work
        )
        if rubric is None:
            continue
        copy = Rubric.objects.create(assignment_problem=row, maximum=rubric.maximum)
        for item in rubric.items.all():
            _save_as_new(item, rubric=copy, text=_redact_students(item.text, student_words))
        for comment in rubric.saved_comments.all():
            if _redact_students(comment.text, student_words) == comment.text:
                _save_as_new(comment, rubric=copy)


def _save_as_new(row: Model, **values: object) -> None:
    for name, value in {**values, "pk": None}.items():
        setattr(row, name, value)
    row.save(force_insert=True)
