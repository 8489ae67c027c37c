"""Assignments of the problem with parts in `tests.parts`, with known numbers."""

from grading.issuing.services import get_or_issue_instance
from grading.scores.services import finalize_and_get_score
from practice.models import ProblemVersion
from tests.grading.factories import get_problem_instance, make_assignment, make_submission
from tests.parts import STUDY_PARAMS, STUDY_SOURCE, parse_study

# The parts are worth 2, 1 and 1.
STUDY_ENTRY = {"pool": ["coin-study"], "points": 4}
# With `STUDY_PARAMS`, the keys are 0.45, 0.818 and option B.
WRONG_MEAN_SOURCE = STUDY_SOURCE.replace('"(a + x) / total"', '"(a + x - 4.5) / total"')
# With `STUDY_PARAMS`, the keys are 0.6, 3 and option A.
WRONG_ODDS_SOURCE = STUDY_SOURCE.replace('"mean / failure"', '"2 * mean / failure"')


def publish_study(course, source=STUDY_SOURCE):
    """Publish `source` as the course's own problem, and return its version."""
    version = ProblemVersion.from_problem(parse_study(source))
    course.problems.update_or_create(
        slug=version.slug, defaults={"title": version.title, "published": version}
    )
    return version


def make_study_assignment(course, source=STUDY_SOURCE, kind="homework", problems=(STUDY_ENTRY,), **fields):
    publish_study(course, source)
    return make_assignment(course, kind, problems, **fields)


def submit_study_answers(assignment, student, *answers, params=STUDY_PARAMS, received_at=None):
    """Give the student `params`, and submit `answers` to the parts in order. None skips a part."""
    instances = get_or_issue_instance(assignment, student).problem_instances.order_by("number")
    rows = [row for row in instances if row.variant.problem.slug == "coin-study"]
    variant = rows[0].variant.problem.root.given(**params)
    for row, part in zip(rows, variant.parts, strict=True):
        row.variant.params, row.variant.scheme = part.params, part.scheme.to_json()
        row.variant.save()
    for row, answer in zip(rows, answers, strict=False):
        if answer:
            problem_instance = get_problem_instance(assignment, student, row.number)
            assert make_submission(problem_instance, answer, received_at).submission


def get_part_points(assignment, student):
    return [float(problem.points) for problem in finalize_and_get_score(assignment, student).problems]
