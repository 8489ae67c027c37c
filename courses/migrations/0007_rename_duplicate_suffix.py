"""Rename the suffix by which the People page finds the memberships that a merge left as duplicates."""

from django.db import migrations

OLD_SUFFIX, NEW_SUFFIX = " (second place)", " (duplicate enrolment)"
MAX_NAME_LENGTH = 200


def _replace_suffix(apps, old_suffix, new_suffix):
    memberships = apps.get_model("courses", "Membership").objects
    for membership in memberships.filter(dropped=True, name__endswith=old_suffix):
        name = membership.name[: -len(old_suffix)]
        membership.name = name[: MAX_NAME_LENGTH - len(new_suffix)] + new_suffix
        membership.save(update_fields=["name"])


def rename_suffix(apps, schema_editor):
    _replace_suffix(apps, OLD_SUFFIX, NEW_SUFFIX)


def restore_suffix(apps, schema_editor):
    _replace_suffix(apps, NEW_SUFFIX, OLD_SUFFIX)


class Migration(migrations.Migration):
    dependencies = [("courses", "0006_standard_names")]

    operations = [migrations.RunPython(rename_suffix, restore_suffix)]
