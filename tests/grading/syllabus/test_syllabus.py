from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from django.urls import reverse

from bayes_engine import TOPICS, bank
from bayes_engine.learning_path import load_learning_path
from bayes_engine.problem_sets import SetEntry
from bayes_engine.syllabus import load_syllabus
from exports.pdf.papers import find_unprintable_reason
from grading.course.services import copy_course_with_contents
from tests.factories import make_client

NAMES = [item.name for item in load_syllabus()]
WEEKLY_ITEMS = [item for item in load_syllabus() if not item.is_exam]


def post_adoption(instructor, names=NAMES, **data):
    url = reverse("grading:course-syllabus", args=[instructor.course_id])
    return make_client(instructor).post(url, {"sets": names, **data}, follow=True)


def test_twelve_weeks_cover_every_topic_and_need_no_marking_by_hand():
    assert [item.week for item in WEEKLY_ITEMS] == list(range(1, 13))
    problems = [bank()[slug] for item in WEEKLY_ITEMS for slug in item.content.names]
    assert len(set(problems)) == len(problems)
    assert {problem.topic for problem in problems} == TOPICS.keys()
    assert not [problem for problem in problems if problem.has_manual_part or problem.has_shared_key]


def test_no_problem_is_set_before_the_week_of_a_prerequisite():
    weeks = {slug: item.week for item in WEEKLY_ITEMS for slug in item.content.names}
    premature = [
        (item.name, slug, prerequisite)
        for item in load_syllabus()
        for slug in item.content.names
        for prerequisite in load_learning_path()[slug].prerequisites
        if weeks.get(prerequisite, 0) > item.week
    ]
    assert premature == []


def test_the_exams_and_the_weeks_without_software_can_be_printed():
    unprintable_weeks = {
        item.name
        for item in load_syllabus()
        if any(find_unprintable_reason(bank()[slug]) for slug in item.content.names)
    }
    assert unprintable_weeks == {"week-08", "week-09", "week-10", "week-11"}


def test_adopting_copies_the_sets_in_teaching_order(instructor):
    page = post_adoption(instructor)
    assert "Added 14 sets." in page.text
    assert [saved.content for saved in page.context["problem_sets"]] == [
        item.content for item in load_syllabus()
    ]
    assert not instructor.course.assignments.exists()


def test_drafts_are_due_weekly_at_the_same_local_time(instructor):
    course = instructor.course
    course.time_zone = "Europe/London"
    course.save()
    assert (
        "Added 14 sets and 12 homework drafts."
        in post_adoption(instructor, first_due_at="2030-03-01T17:00").text
    )
    drafts = list(course.assignments.all())
    first_due_at = datetime(2030, 3, 1, 17, tzinfo=ZoneInfo("Europe/London"))
    assert [draft.due_at for draft in drafts] == [first_due_at + timedelta(weeks=week) for week in range(12)]
    assert [draft.opens_at for draft in drafts[1:]] == [draft.due_at for draft in drafts[:-1]]
    assert {(draft.kind, draft.published_at) for draft in drafts} == {("homework", None)}
    assert [draft.problem_set.title for draft in drafts] == [item.content.title for item in WEEKLY_ITEMS]


def test_adopting_again_keeps_edits_and_adds_only_what_is_missing(instructor):
    post_adoption(instructor, ["week-03"])
    edited = instructor.course.sets.get()
    edited.set_entries([SetEntry(pool=("beta-mean",))])
    edited.save()
    page = post_adoption(instructor, ["week-03", "midterm"], first_due_at="2030-03-01T17:00")
    assert "Added 1 set and 1 homework draft." in page.text
    draft = instructor.course.assignments.get()
    assert (draft.problem_set.content.names, draft.due_at.day) == (("beta-mean",), 15)
    assert "nothing was added" in post_adoption(instructor, ["week-03"], first_due_at="2030-04-01T17:00").text


def test_a_copy_of_the_course_already_has_the_sets_and_drafts(instructor):
    post_adoption(instructor, first_due_at="2030-03-01T17:00")
    copy = copy_course_with_contents(instructor, "Next year", "2031", days=364)
    page = post_adoption(copy.memberships.get(user=instructor.user), first_due_at="2031-02-28T17:00")
    assert "nothing was added" in page.text
    assert (copy.sets.count(), copy.assignments.count()) == (14, 12)


def test_an_invalid_date_or_an_empty_selection_adds_nothing(instructor):
    assert "Give a date and a time" in post_adoption(instructor, first_due_at="soon").text
    assert "Select at least one set." in post_adoption(instructor, []).text
    assert not instructor.course.sets.exists()


def test_an_instructor_without_a_course_gets_personal_sets(administrator):
    make_client(administrator).post(reverse("grading:syllabus"), {"sets": ["week-01", "final"]})
    assert administrator.sets.count() == 2
