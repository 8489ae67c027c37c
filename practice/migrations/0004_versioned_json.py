"""Give stored JSON a format version. Existing values have none, which means version 1."""

from django.db import migrations

import jobs.fields


class Migration(migrations.Migration):
    dependencies = [
        ("practice", "0003_standard_names"),
    ]

    # The columns do not change, but SQLite would rebuild each table for an `AlterField`.
    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.AlterField(
                    model_name="issuedvariant",
                    name="params",
                    field=jobs.fields.VersionedJSONField(format_version=1),
                ),
                migrations.AlterField(
                    model_name="issuedvariant",
                    name="scheme",
                    field=jobs.fields.VersionedJSONField(format_version=1),
                ),
                migrations.AlterField(
                    model_name="issuedvariant",
                    name="step_entries",
                    field=jobs.fields.VersionedJSONField(blank=True, format_version=1, null=True),
                ),
                migrations.AlterField(
                    model_name="labrun",
                    name="stored_report",
                    field=jobs.fields.VersionedJSONField(format_version=1, null=True),
                ),
                migrations.AlterField(
                    model_name="labrun",
                    name="stored_selection",
                    field=jobs.fields.VersionedJSONField(format_version=1, null=True),
                ),
                migrations.AlterField(
                    model_name="labrun",
                    name="stored_settings",
                    field=jobs.fields.VersionedJSONField(format_version=1),
                ),
                migrations.AlterField(
                    model_name="revision",
                    name="findings",
                    field=jobs.fields.VersionedJSONField(format_version=1, null=True),
                ),
            ]
        )
    ]
