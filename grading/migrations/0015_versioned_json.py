"""Give stored JSON a format version. Existing values have none, which means version 1."""

from django.db import migrations

import jobs.fields


class Migration(migrations.Migration):
    dependencies = [
        ("grading", "0014_standard_names"),
    ]

    # The columns do not change, but SQLite would rebuild each table for an `AlterField`.
    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.AlterField(
                    model_name="assignment",
                    name="time_additions",
                    field=jobs.fields.VersionedJSONField(blank=True, default=list, format_version=1),
                ),
                migrations.AlterField(
                    model_name="printedproblem",
                    name="scheme",
                    field=jobs.fields.VersionedJSONField(format_version=1),
                ),
                migrations.AlterField(
                    model_name="printrun",
                    name="entries",
                    field=jobs.fields.VersionedJSONField(default=list, format_version=1),
                ),
                migrations.AlterField(
                    model_name="printrun",
                    name="options",
                    field=jobs.fields.VersionedJSONField(format_version=1),
                ),
                migrations.AlterField(
                    model_name="printrun",
                    name="versions",
                    field=jobs.fields.VersionedJSONField(default=dict, format_version=1),
                ),
                migrations.AlterField(
                    model_name="regradechange",
                    name="new_scheme",
                    field=jobs.fields.VersionedJSONField(format_version=1),
                ),
                migrations.AlterField(
                    model_name="regradechange",
                    name="old_scheme",
                    field=jobs.fields.VersionedJSONField(format_version=1),
                ),
                migrations.AlterField(
                    model_name="savedset",
                    name="paper",
                    field=jobs.fields.VersionedJSONField(default=dict, format_version=1),
                ),
                migrations.AlterField(
                    model_name="savedset",
                    name="stored_entries",
                    field=jobs.fields.VersionedJSONField(default=list, format_version=1),
                ),
            ]
        )
    ]
