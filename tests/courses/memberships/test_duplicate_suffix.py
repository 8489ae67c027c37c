"""The People page still lists the duplicates that a release with another name suffix created."""

from importlib import import_module

from django.apps import apps
from django.urls import reverse

from tests.factories import make_client

migration = import_module("courses.migrations.0007_rename_duplicate_suffix")


def test_the_migration_renames_only_dropped_duplicates(instructor, course):
    duplicates = [
        course.memberships.create(name=f"{name} (second place)", dropped=True) for name in ("Ana", "Z" * 180)
    ]
    enrolled = course.memberships.create(name="Bo (second place)")
    migration.rename_suffix(apps, None)
    listed = make_client(instructor).get(reverse("courses:people", args=[course.pk])).context["duplicates"]
    assert list(listed) == duplicates
    assert (listed[0].name, len(listed[1].name)) == ("Ana (duplicate enrolment)", 200)
    assert course.memberships.get(pk=enrolled.pk).name == enrolled.name
