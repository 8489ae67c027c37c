"""Give stored JSON a format version. Existing values have none, which means version 1."""

from django.db import migrations

import jobs.fields


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0003_standard_names"),
    ]

    # The columns do not change, but SQLite would rebuild each table for an `AlterField`.
    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.AlterField(
                    model_name="job",
                    name="payload",
                    field=jobs.fields.VersionedJSONField(default=dict, format_version=1),
                ),
                migrations.AlterField(
                    model_name="job",
                    name="result",
                    field=jobs.fields.VersionedJSONField(format_version=1, null=True),
                ),
            ]
        )
    ]
