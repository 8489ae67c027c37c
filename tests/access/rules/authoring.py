from practice.authoring.question_file import TRUE_FALSE, FixedQuestion, format_question_file
from tests.access.rule import INSTRUCTOR, STAFF, Rule, get_course_arguments
from tests.practice.authoring.samples import create_draft, create_published_problem

QUESTION_VALUES = {"type": "true-false", "question": "Every prior is proper.", "truth": "false"}


def create_question_arguments(fixtures):
    source = format_question_file(
        FixedQuestion("Priors", "", TRUE_FALSE, "Some priors are proper.", key="true")
    )
    return {**get_course_arguments(fixtures), "slug": create_draft(fixtures.instructor, source).slug}


def create_draft_arguments(fixtures):
    return {**get_course_arguments(fixtures), "slug": create_draft(fixtures.instructor).slug}


def create_published_arguments(fixtures):
    return {**get_course_arguments(fixtures), "slug": create_published_problem(fixtures.instructor).slug}


def create_revision_arguments(fixtures):
    return {**create_draft_arguments(fixtures), "number": 1}


RULES = {
    "practice:authoring": Rule(STAFF, get_course_arguments),
    "practice:new-problem": Rule(STAFF, get_course_arguments, data=lambda fixtures: {"title": "Mine"}),
    "practice:new-question": Rule(STAFF, get_course_arguments, data=lambda fixtures: QUESTION_VALUES),
    "practice:edit-question": Rule(STAFF, create_question_arguments, data=lambda fixtures: QUESTION_VALUES),
    "practice:edit-problem": Rule(
        STAFF, create_draft_arguments, data=lambda fixtures: {"action": "save", "source": "x"}
    ),
    "practice:revisions": Rule(STAFF, create_draft_arguments),
    "practice:revision": Rule(STAFF, create_revision_arguments),
    "practice:download-revision": Rule(STAFF, create_revision_arguments),
    "practice:restore-revision": Rule(STAFF, create_revision_arguments),
    "practice:publish-revision": Rule(INSTRUCTOR, create_revision_arguments),
    "practice:release-problem": Rule(
        INSTRUCTOR, create_published_arguments, data=lambda fixtures: {"released": "yes"}
    ),
    "practice:delete-problem": Rule(INSTRUCTOR, create_draft_arguments),
}
