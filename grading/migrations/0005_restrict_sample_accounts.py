"""Release 0.1.0 made the sample instructor an instructor, and on a new site the administrator too."""

from typing import Any

from django.db import migrations

USERNAME_PREFIX = "sample:"
EMAIL_SUFFIX = "@example.invalid"


def restrict_sample_accounts(apps: Any, schema_editor: Any) -> None:
    """Mark the sample course and demote its accounts. With no administrator, `serve` prints the setup link."""
    members = apps.get_model("courses", "Member").objects
    students = members.filter(role="student")
    generated = students.filter(user__username__startswith=USERNAME_PREFIX, email__endswith=EMAIL_SUFFIX)
    real_students = students.exclude(email__endswith=EMAIL_SUFFIX)
    # A sample course to which real students were added is a real course.
    courses = apps.get_model("courses", "Course").objects.filter(pk__in=generated.values("course_id"))
    courses.exclude(pk__in=real_students.values("course_id")).update(is_sample=True)

    accounts = apps.get_model("courses", "User").objects.filter(username__startswith=USERNAME_PREFIX)
    accounts.update(is_administrator=False)
    for account in accounts.filter(is_instructor=True):
        # Only an instructor can open sets and printings that belong to no course.
        is_in_real_use = (
            members.filter(user=account, course__is_sample=False).exists()
            or account.sets.exists()
            or account.printings.filter(course=None).exists()
        )
        if not is_in_real_use:
            accounts.filter(pk=account.pk).update(is_instructor=False)


class Migration(migrations.Migration):
    dependencies = [
        ("courses", "0003_course_lifecycle_and_confirmation"),
        ("grading", "0004_schedules_and_outages"),
    ]

    operations = [migrations.RunPython(restrict_sample_accounts, migrations.RunPython.noop)]
