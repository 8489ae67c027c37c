"""Give models, fields and constraints standard names. No row changes."""

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    # Earlier data migrations of the other apps use the old names, so they must run first.
    dependencies = [("practice", "0002_site_secrets"), ("grading", "0013_typed_total_maximum")]

    operations = [
        migrations.RemoveConstraint("courseproblem", "one_problem_a_slug"),
        migrations.RemoveConstraint("revision", "one_revision_a_number"),
        migrations.RemoveConstraint("submission", "one_submission_an_attempt"),
        migrations.RenameIndex("issuedvariant", "variant_owner_issued_at_idx", "variants_of_an_owner"),
        migrations.RenameModel("SpareVariant", "PregeneratedVariant"),
        migrations.RenameField("submission", "walked", "used_walkthrough"),
        migrations.RenameField("courseproblem", "wanted_number", "requested_number"),
        migrations.AlterField(
            model_name="pregeneratedvariant",
            name="variant",
            field=models.OneToOneField(
                on_delete=django.db.models.deletion.CASCADE,
                primary_key=True,
                related_name="pregenerated_variant",
                serialize=False,
                to="practice.issuedvariant",
            ),
        ),
        migrations.AddConstraint(
            model_name="courseproblem",
            constraint=models.UniqueConstraint(fields=("course", "slug"), name="unique_course_problem_slug"),
        ),
        migrations.AddConstraint(
            model_name="revision",
            constraint=models.UniqueConstraint(fields=("problem", "number"), name="unique_revision_number"),
        ),
        migrations.AddConstraint(
            model_name="submission",
            constraint=models.UniqueConstraint(fields=("variant", "number"), name="unique_submission_number"),
        ),
    ]
