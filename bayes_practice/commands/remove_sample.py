"""Delete the sample course that `serve --demo` added, with its sample accounts."""

import argparse

import django

from bayes_practice.exceptions import CommandFailedError
lazy from courses.models import Course
lazy from courses.selectors import count_real_students
lazy from grading.course.services import close_course, purge_course


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--force", action="store_true", help="delete it even if real students were added")


def run_command(args: argparse.Namespace) -> int:
    django.setup()
    courses = list(Course.objects.filter(is_sample=True))
    for course in courses:
        if not (args.force or course.deleted_at) and (student_count := count_real_students(course)):
            raise CommandFailedError(
                f"{student_count} of the students in “{course}” are not sample students, so nothing was "
                "deleted. Export the course if you need their work, then run this with --force."
            )
        close_course(course)
        purge_course(course)
        print(f"Deleted “{course}” and its sample accounts.")
    if not courses:
        print("This site has no sample course.")
    return 0
