from courses.memberships.services import join_by_code
from tests.access.rule import (
    ANY_INSTRUCTOR,
    INSTRUCTOR,
    SIGNED_IN,
    STAFF,
    STAFF_OF_STUDENT,
    Rule,
    get_course_arguments,
)
from tests.factories import make_user


def create_section(fixtures):
    return {**get_course_arguments(fixtures), "section_id": fixtures.course.sections.create(name="C").pk}


def get_student_arguments(fixtures):
    return {**get_course_arguments(fixtures), "membership_id": fixtures.student.pk}


def create_unconfirmed_student(fixtures):
    student = join_by_code(make_user("joiner"), fixtures.course, "Jo Joiner", "", fixtures.section_a)
    return {**get_course_arguments(fixtures), "membership_id": student.pk}


def create_course_with_unconfirmed_student(fixtures):
    create_unconfirmed_student(fixtures)
    return get_course_arguments(fixtures)


RULES = {
    "courses:list": Rule(SIGNED_IN, hides={"outsider": lambda fixtures: fixtures.course.title}),
    "courses:new": Rule(ANY_INSTRUCTOR, data=lambda fixtures: {"title": "New", "time_zone": "UTC"}),
    "courses:join": Rule(SIGNED_IN, query=lambda fixtures: {"code": fixtures.course.join_code}),
    "courses:settings": Rule(
        INSTRUCTOR, get_course_arguments, data=lambda fixtures: {"title": "New", "time_zone": "UTC"}
    ),
    "courses:join-code": Rule(INSTRUCTOR, get_course_arguments),
    "courses:new-section": Rule(INSTRUCTOR, get_course_arguments, data=lambda fixtures: {"name": "D"}),
    "courses:section": Rule(INSTRUCTOR, create_section, data=lambda fixtures: {"name": "D"}),
    "courses:delete-section": Rule(INSTRUCTOR, create_section),
    "courses:people": Rule(
        STAFF, get_course_arguments, hides={"other_assistant": lambda fixtures: fixtures.student.email}
    ),
    "courses:change-students": Rule(
        INSTRUCTOR,
        get_course_arguments,
        data=lambda fixtures: {"action": "drop", "students": [fixtures.student.pk]},
    ),
    "courses:confirm": Rule(
        STAFF, create_course_with_unconfirmed_student, hides={"other_assistant": lambda fixtures: "Jo Joiner"}
    ),
    "courses:match-student": Rule(
        STAFF_OF_STUDENT, create_unconfirmed_student, data=lambda fixtures: {"place": fixtures.unclaimed.pk}
    ),
    "courses:add-student": Rule(
        INSTRUCTOR, get_course_arguments, data=lambda fixtures: {"name": "N", "time_multiplier": 1}
    ),
    "courses:invite": Rule(
        INSTRUCTOR, get_course_arguments, data=lambda fixtures: {"name": "N", "role": "instructor"}
    ),
    "courses:roster": Rule(INSTRUCTOR, get_course_arguments),
    "courses:apply-roster": Rule(INSTRUCTOR, get_course_arguments),
    "courses:links": Rule(INSTRUCTOR, lambda fixtures: {"course_id": fixtures.unclaimed.course_id}),
    "courses:membership": Rule(
        INSTRUCTOR, get_student_arguments, data=lambda fixtures: {"name": "N", "time_multiplier": 2}
    ),
    "courses:change-membership": Rule(
        INSTRUCTOR, get_student_arguments, data=lambda fixtures: {"action": "release"}
    ),
    "courses:membership-link": Rule(INSTRUCTOR, get_student_arguments),
    "courses:erase": Rule(INSTRUCTOR, get_student_arguments, data=lambda fixtures: {"word": "erase"}),
}
