"""Set up problems with wrong keys, and propose and confirm regrades."""

from bayes_engine import parse_problem
from grading.regrades.services import confirm_regrade, propose_regrade
from practice.models import ProblemVersion
from practice.services import build_issued_variants, save_issued_variants
from tests.factories import make_client
from tests.grading.factories import get_problem_instance
from tests.grading.marks_helpers import extract_main_text

CHOICE_SOURCE = """
title = "Which summary?"
topic = "intervals"
level = 1
answer = { kind = "choice", options = 3 }
question = "Of <<n>> draws, which summary minimises the expected squared error?"

[draw]
n = "integer(10, 99)"

[[step]]
name = "summary"
ask = "Which one?"
value = '"KEY"'
show = "Differentiate the expected loss."
""" + "".join(
    f'[[option]]\nid = "{name}"\ntext = "The {name}"\nfeedback = "Not the {name}."\n'
    for name in ("mean", "median", "mode", "maximum")
)
WITH_MEAN, WITHOUT_MEAN = ["mode", "mean", "median"], ["mode", "maximum", "median"]


def create_choice_version(key, question="which summary"):
    source = CHOICE_SOURCE.replace("KEY", key).replace("which summary", question)
    return ProblemVersion.from_problem(parse_problem(source, "which-summary"))


def issue_wrong_choice(assignment, options_by_student):
    """Make the first problem a choice whose key is the mode, which is option A. The mean is right."""
    assignment_problem, version = assignment.assignment_problems.first(), create_choice_version("mode")
    assignment.assignment_problems.filter(pk=assignment_problem.pk).update(version=version)
    for student, options in options_by_student.items():
        problem_instance = get_problem_instance(assignment, student)
        problem_instance.variant = build_issued_variants(
            version, version.problem.given(options=options), graded=True
        )[0]
        save_issued_variants([problem_instance.variant])
        problem_instance.save()
    return assignment


def propose_first_problem_regrade(instructor, assignment, action, version=None, **options):
    """Preview a change to the first problem."""
    assignment_problem = assignment.assignment_problems.first()
    regrade = propose_regrade(
        assignment_problem, action, version or assignment_problem.version, "A reason", instructor, **options
    )
    regrade.refresh_from_db()
    return regrade


def regrade_first_problem(instructor, assignment, action, version=None, *, allows_decreases=False, **options):
    regrade = propose_first_problem_regrade(instructor, assignment, action, version, **options)
    confirm_regrade(regrade, instructor, allows_decreases=allows_decreases)
    regrade.refresh_from_db()
    assert regrade.applied_at, regrade.error
    return regrade


def get_page_text(membership, url):
    response = make_client(membership).get(url)
    assert response.status_code == 200
    return extract_main_text(response)
