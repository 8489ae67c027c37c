"""Wrong answers with a named mistake, and decisions on them."""

from tests.factories import make_client
from tests.grading.factories import get_problem_instance, make_submission
from tests.grading.marks_helpers import build_url, get_past_time, make_closed_assignment
from tests.grading.previews.helpers import post_and_confirm

SLUG, MISTAKE = "disease-after-positive", "reversed-conditional"


def make_mistake_assignment(course, kind="homework", slug=SLUG, **fields):
    return make_closed_assignment(course, kind, problems=[{"pool": [slug], "points": 10}], **fields)


def submit_mistake(assignment, student, mistake=MISTAKE, hours_ago=48):
    """Submit the value that `mistake` gives with the student's numbers."""
    problem_instance = get_problem_instance(assignment, student)
    variant = problem_instance.variant.engine_variant
    text = variant.format_entry(variant.mistakes[mistake])
    make_submission(problem_instance, text, get_past_time(hours=hours_ago))


def get_groups_url(assignment):
    return build_url("grading-groups", assignment, assignment.assignment_problems.first().pk)


def post_decision(staff, assignment, mistake, points, **fields):
    """Fill in the form of `mistake` on a newly opened page."""
    url = get_groups_url(assignment)
    cards = make_client(staff).get(url).context["cards"]
    version = next(card["form"].version for card in cards if card["group"].mistake == mistake)
    return post_and_confirm(
        make_client(staff), url, {"mistake": mistake, "points": points, "version": version} | fields
    )
