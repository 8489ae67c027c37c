from django.urls import reverse

from bayes_engine import parse_problem
from jobs.testing import run_jobs
from practice.authoring import services
from practice.authoring.forms import BLANK_PROBLEM_PATH
from practice.authoring.services import request_publication
from practice.models import ProblemVersion

SEEDS_SOURCE = BLANK_PROBLEM_PATH.read_text(encoding="utf-8").replace(
    "Posterior mean of a proportion", "Sprouting seeds"
)


def create_draft(membership, source=SEEDS_SOURCE):
    return services.create_problem(membership, "Sprouting seeds", source, "")


def create_published_problem(membership, source=SEEDS_SOURCE, released=False):
    """Create a published problem without running the checks, which are slow."""
    problem = create_draft(membership, source)
    problem.published = ProblemVersion.from_problem(parse_problem(source, problem.slug))
    problem.published_number, problem.released = 1, released
    problem.save()
    return problem


def publish_source(membership, problem, source):
    revision = services.save_revision(membership, problem, source)
    request_publication(membership, revision)
    run_jobs()
    problem.refresh_from_db()
    return revision


def build_problem_url(name, problem, *extra_args):
    return reverse(f"practice:{name}", args=[problem.course_id, problem.slug, *extra_args])
