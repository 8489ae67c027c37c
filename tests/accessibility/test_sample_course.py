"""Pages that are full of marks, badges and charts only in a course that has been running for weeks."""

from django.urls import reverse

from courses.models import Membership
from grading.demo.services import INSTRUCTOR_USERNAME, STUDENT_USERNAME, build_sample_course
from tests.grading.factories import get_assignment_url


def test_the_sample_course_as_its_instructor_and_a_student(auditor):
    build_sample_course()
    instructor, student = (
        Membership.objects.get(user__username=name) for name in (INSTRUCTOR_USERNAME, STUDENT_USERNAME)
    )
    course = instructor.course
    homework, quiz = (course.assignments.get(title__startswith=title) for title in ("Week 1", "Quiz 1"))

    def build_urls(*names):
        return [reverse(name, args=[course.pk]) for name in names]

    auditor.sign_in_as(instructor)
    auditor.audit_paths(*build_urls("grading:course", "grading:gradebook", "grading:export-marks"))
    auditor.audit_paths(*build_urls("courses:people", "grading:class-progress"))
    auditor.audit_paths(
        quiz.get_absolute_url(),
        get_assignment_url(homework, "item-analysis"),
        get_assignment_url(course.assignments.get(title__startswith="Report 1"), "grading-progress"),
        get_assignment_url(quiz, "student-work", student.pk),
    )

    auditor.sign_in_as(student)
    auditor.audit_paths(
        *build_urls("grading:course", "grading:my-marks"),
        get_assignment_url(homework),
        get_assignment_url(quiz),
    )
    auditor.audit_paths(reverse("practice:home"), reverse("practice:progress"), reverse("practice:history"))
