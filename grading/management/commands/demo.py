from typing import Any

from django.core.management.base import BaseCommand

from courses.selectors import get_sample_course
from grading.demo.services import build_sample_course, reset_sample_passwords


class Command(BaseCommand):
    help = "Add a sample course with invented students, once, and print new passwords for it."

    def handle(self, *args: Any, **options: Any) -> None:
        course = get_sample_course() or build_sample_course()
        self.stdout.write("The sample course is ready. Its students are invented. Sign in as:")
        for username, password in reset_sample_passwords(course).items():
            self.stdout.write(f"  {username:<19} {password or '(in real use, so its password is unchanged)'}")
