from datetime import timedelta

from django.utils import timezone

from grading.issuing.services import get_or_issue_instance
from grading.models import Outage, PrintRun
from grading.printing import services
from jobs.services import enqueue_job
from tests.access.rule import (
    ANY_INSTRUCTOR,
    ANYONE,
    INSTRUCTOR,
    MEMBERS,
    STAFF,
    STAFF_OF_STUDENT,
    STUDENT,
    STUDENTS,
    Rule,
    get_course_arguments,
)
from tests.grading.factories import make_assignment, make_set

PRACTICE_SHEET_QUERY = {"topic": "conjugate-updates", "count": 1, "size": "a4", "seed": 1}
PRINT_DATA = {"what": "worksheet", "size": "a4", "working_space": "none"}


def create_homework(fixtures):
    return {**get_course_arguments(fixtures), "assignment_id": make_assignment(fixtures.course).pk}


def create_started_quiz(fixtures):
    quiz = make_assignment(fixtures.course, "quiz")
    assignment_instance = get_or_issue_instance(quiz, fixtures.student)
    assignment_instance.started_at = timezone.now()
    assignment_instance.save()
    return {**get_course_arguments(fixtures), "assignment_id": quiz.pk}


def create_overdue_draft(fixtures):
    draft = make_assignment(fixtures.course, published=False, due_at=timezone.now() - timedelta(minutes=5))
    return {**get_course_arguments(fixtures), "assignment_id": draft.pk}


def create_quiz_with_outage(fixtures):
    arguments, now = create_started_quiz(fixtures), timezone.now()
    outage = Outage.objects.create(assignment_id=arguments["assignment_id"], started_at=now, ended_at=now)
    outage.losses.create(membership=fixtures.student, duration=timedelta(minutes=3), had_started=True)
    return arguments


def create_problem_set(fixtures):
    return {"set_id": make_set(fixtures.course).pk}


def create_print_run(fixtures):
    print_run = PrintRun(
        course=fixtures.course, created_by=fixtures.assistant.user, title="Week 1", options={}
    )
    services.start_print_run(print_run, [fixtures.student])
    return {"pk": print_run.pk}


def create_export(fixtures):
    return {
        **create_problem_set(fixtures),
        "pk": enqueue_job(services.EXPORT_JOB, owner=fixtures.instructor.user).pk,
    }


def get_unclaimed_name(fixtures):
    return fixtures.unclaimed.name


def create_homework_with_unclaimed_student(fixtures):
    assert fixtures.unclaimed.section == fixtures.section_a
    return create_homework(fixtures)


RULES = {
    "grading:course": Rule(MEMBERS, get_course_arguments),
    "grading:copy": Rule(INSTRUCTOR, get_course_arguments, data=lambda fixtures: {"title": "Next term"}),
    "grading:new-assignment": Rule(
        INSTRUCTOR, lambda fixtures: {**get_course_arguments(fixtures), "kind": "quiz"}
    ),
    "grading:assignment": Rule(
        MEMBERS, create_homework_with_unclaimed_student, hides={"other_assistant": get_unclaimed_name}
    ),
    "grading:edit-assignment": Rule(INSTRUCTOR, create_homework),
    "grading:assignment-state": Rule(INSTRUCTOR, create_homework, data=lambda fixtures: {"action": "delete"}),
    "grading:confirm-publish": Rule(INSTRUCTOR, create_overdue_draft),
    "grading:withdraw-assignment": Rule(
        INSTRUCTOR, create_homework, data=lambda fixtures: {"action": "withdraw"}
    ),
    "grading:resolve-outage": Rule(
        INSTRUCTOR,
        create_quiz_with_outage,
        data=lambda fixtures: {"action": "dismiss", "last_outage_id": 2**31},
    ),
    "grading:trial": Rule(STAFF, create_homework),
    "grading:extend": Rule(
        INSTRUCTOR,
        create_homework,
        query=lambda fixtures: {"student": fixtures.student.pk},
        data=lambda fixtures: {"excused": "on"},
    ),
    "grading:class-time": Rule(INSTRUCTOR, create_started_quiz, data=lambda fixtures: {"minutes": 5}),
    "grading:student-time": Rule(
        STAFF_OF_STUDENT,
        lambda fixtures: {**create_started_quiz(fixtures), "student_id": fixtures.student.pk},
        data=lambda fixtures: {"minutes": 5},
    ),
    # These four lead each person to their own work. Staff have none until they begin a trial.
    "grading:assignment-instance": Rule(STUDENTS, create_homework),
    "grading:problem": Rule(
        STUDENTS,
        lambda fixtures: {**create_homework(fixtures), "number": 1},
        data=lambda fixtures: {"answer": "0.1"},
    ),
    "grading:quiz-state": Rule(STUDENT, create_started_quiz),
    "grading:draft": Rule(
        STUDENT,
        lambda fixtures: {**create_started_quiz(fixtures), "number": 1},
        data=lambda fixtures: {"answer": "0.1", "sequence": 1},
    ),
    "grading:sets": Rule(ANY_INSTRUCTOR),
    "grading:new-set": Rule(ANY_INSTRUCTOR, data=lambda fixtures: {"way": "pick", "problems": "beta-mean"}),
    "grading:course-sets": Rule(STAFF, get_course_arguments),
    "grading:new-course-set": Rule(
        INSTRUCTOR, get_course_arguments, data=lambda fixtures: {"way": "pick", "problems": "beta-mean"}
    ),
    "grading:syllabus": Rule(ANY_INSTRUCTOR, data=lambda fixtures: {"sets": "week-01"}),
    "grading:course-syllabus": Rule(
        INSTRUCTOR,
        get_course_arguments,
        data=lambda fixtures: {"sets": "week-01", "first_due_at": "2030-03-15T23:59"},
    ),
    "grading:set": Rule(STAFF, create_problem_set, may_post=INSTRUCTOR),
    "grading:add-problems": Rule(
        INSTRUCTOR, create_problem_set, data=lambda fixtures: {"problems": "beta-mean"}
    ),
    "grading:set-file": Rule(STAFF, create_problem_set),
    "grading:copy-set": Rule(INSTRUCTOR, create_problem_set),
    "grading:delete-set": Rule(INSTRUCTOR, create_problem_set),
    "grading:preview-set": Rule(STAFF, create_problem_set),
    "grading:preview-problem": Rule(
        STAFF, lambda fixtures: {"slug": "beta-mean"}, query=lambda fixtures: {"course": fixtures.course.pk}
    ),
    "grading:search-problems": Rule(
        STAFF, query=lambda fixtures: {"course": fixtures.course.pk, "q": "beta"}
    ),
    "grading:print-set": Rule(STAFF, create_problem_set, data=lambda fixtures: PRINT_DATA),
    "grading:print-assignment": Rule(
        STAFF,
        create_homework_with_unclaimed_student,
        data=lambda fixtures: PRINT_DATA,
        hides={"other_assistant": get_unclaimed_name},
    ),
    "grading:print-run": Rule(STAFF_OF_STUDENT, create_print_run),
    "grading:export-set": Rule(
        STAFF, create_problem_set, data=lambda fixtures: {"platform": "moodle", "count": 1}
    ),
    "grading:exported-set": Rule(INSTRUCTOR, create_export),
    "grading:practice-sheet": Rule(ANYONE),
    "grading:practice-sheet-file": Rule(
        ANYONE, lambda fixtures: {"part": "solutions"}, query=lambda fixtures: PRACTICE_SHEET_QUERY
    ),
}
