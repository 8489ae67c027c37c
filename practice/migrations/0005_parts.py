from django.conf import settings
from django.db import migrations, models

import jobs.fields


class Migration(migrations.Migration):
    dependencies = [
        ("practice", "0004_versioned_json"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="issuedvariant",
            name="group_id",
            field=models.UUIDField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="issuedvariant",
            name="part",
            field=models.CharField(blank=True, db_default="", default="", max_length=40),
        ),
        migrations.AddField(
            model_name="issuedvariant",
            name="part_index",
            field=models.PositiveSmallIntegerField(db_default=0, default=0),
        ),
        migrations.AddField(
            model_name="issuedvariant",
            name="step_parts",
            field=models.TextField(blank=True, db_default="", default=""),
        ),
        migrations.AddField(
            model_name="submission",
            name="earlier_answers",
            field=jobs.fields.VersionedJSONField(blank=True, format_version=1, null=True),
        ),
        migrations.AddField(
            model_name="submission",
            name="is_follow_through",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="submission",
            name="is_rounding_error",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="submission",
            name="partial_credit",
            field=models.FloatField(db_default=0.0, default=0.0),
        ),
        migrations.AddIndex(
            model_name="issuedvariant",
            index=models.Index(
                condition=models.Q(("group_id__isnull", False)), fields=["group_id"], name="variant_group_idx"
            ),
        ),
    ]
