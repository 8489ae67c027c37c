"""Factories and helpers for assignments and answers."""

import re
from datetime import datetime, timedelta

from django.urls import reverse
from django.utils import timezone

from bayes_engine.problem_sets import SetEntry
from grading.assignments.services import get_or_create_default_category, publish_assignment
from grading.issuing.services import get_or_issue_instance
from grading.models import Assignment, SavedSet
from grading.scores.services import finalize_and_get_score
from practice.rules import Policy
from practice.services import submit_answer
from tests.factories import make_client

SLUGS = ("beta-mean", "disease-after-positive")
WRONG_ANSWER = "0.000123"


def make_set(course, problems=SLUGS, title="Week 1", **fields):
    """Each problem is a slug, or a table as in a set file."""
    problem_set = SavedSet(course=course, title=title, **fields)
    problem_set.set_entries(SetEntry.model_validate(problem) for problem in problems)
    problem_set.save()
    return problem_set


def make_assignment(course, kind="homework", problems=SLUGS, *, published=True, **fields):
    """By default it opened an hour ago and is due in a day."""
    now = timezone.now()
    defaults = {
        "title": "Week 1",
        "opens_at": now - timedelta(hours=1),
        "due_at": now + timedelta(days=1),
        "problem_set": make_set(course, problems) if problems else None,
    }
    fields.setdefault("category", get_or_create_default_category(course, kind))
    assignment = Assignment.objects.create(course=course, kind=kind, **(defaults | fields))
    if published:
        publish_assignment(assignment)
    return assignment


def get_problem_instance(assignment, membership, number=1):
    return (
        get_or_issue_instance(assignment, membership)
        .problem_instances.select_related("variant", "assignment_problem")
        .get(number=number)
    )


def get_correct_answer(problem_instance):
    """Return the correct answer as a student would type it."""
    variant = problem_instance.variant.engine_variant
    if problem_instance.variant.problem.answer_type.has_options:
        return variant.format_entry(variant.key)
    if isinstance(variant.key, tuple):
        return f"({', '.join(f'{number:.8g}' for number in variant.key)})"
    return f"{variant.key:.8g}"


def make_submission(problem_instance, text=None, received_at=None):
    """Store a submission, by default a correct one, ignoring the assignment's dates."""
    return submit_answer(
        problem_instance.variant,
        text or get_correct_answer(problem_instance),
        Policy(shows_verdicts=True),
        received_at=received_at,
    )


def get_assignment_url(assignment, name="assignment-instance", *args):
    return reverse(f"grading:{name}", args=[assignment.course_id, assignment.pk, *args])


def get_key_fragments(problem_instance):
    """Return strings whose presence in a response would reveal the key."""
    variant = problem_instance.variant.engine_variant
    return ["Worked solution", f"{variant.key:.6f}"[:-1], variant.format_answer(variant.key)]


def assert_hides_key(response, problem_instance):
    # Drawings and the numbers that the question prints could hold the same digits by chance.
    text = re.sub(r"<svg.*?</svg>|\d{10,}", "", response.content.decode(), flags=re.DOTALL)
    question = problem_instance.variant.engine_variant.question
    assert [
        fragment
        for fragment in get_key_fragments(problem_instance)
        if fragment in text and fragment not in question
    ] == []


def format_local(moment, course):
    """Format `moment` as a datetime-local input sends it."""
    return f"{moment.astimezone(course.zone):%Y-%m-%dT%H:%M}"


def start_quiz(quiz, student):
    """Press Start, and return whether the student's clock has been started."""
    make_client(student).post(get_assignment_url(quiz), {"action": "start"})
    return quiz.assignment_instances.filter(membership=student, started_at__isnull=False).exists()


def get_seconds_left(quiz, student):
    """Return what the student's open page would show, or None if the quiz takes no answers."""
    state = make_client(student).get(get_assignment_url(quiz, "quiz-state")).json()
    return round((state["ends"] - state["now"]) / 1000) if state["open"] else None


def get_dates(assignment, student):
    return finalize_and_get_score(Assignment.objects.get(pk=assignment.pk), student).dates


def get_edit_data(instructor, assignment):
    """Return what a browser would post from the unchanged edit form."""
    form = make_client(instructor).get(get_assignment_url(assignment, "edit-assignment")).context["form"]
    values = {field.name: field.value() for field in form} | {"version": form.version}
    return {
        name: f"{value:%Y-%m-%dT%H:%M}" if isinstance(value, datetime) else value
        for name, value in values.items()
        if value is not None and value is not False
    }
