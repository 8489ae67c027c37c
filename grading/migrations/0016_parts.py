import django.core.validators
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("grading", "0015_versioned_json"),
    ]

    operations = [
        migrations.AddField(
            model_name="assignment",
            name="rounding_credit",
            field=models.PositiveSmallIntegerField(
                db_default=0, default=0, validators=[django.core.validators.MaxValueValidator(100)]
            ),
        ),
        migrations.AddField(
            model_name="assignmentproblem",
            name="part",
            field=models.CharField(blank=True, db_default="", default="", max_length=40),
        ),
        migrations.AddField(
            model_name="assignmentproblem",
            name="part_index",
            field=models.PositiveSmallIntegerField(db_default=0, default=0),
        ),
        migrations.AddField(
            model_name="assignmentproblem",
            name="step_parts",
            field=models.TextField(blank=True, db_default="", default=""),
        ),
        migrations.AddField(
            model_name="regrade",
            name="part",
            field=models.CharField(blank=True, db_default="", default="", max_length=40),
        ),
        migrations.AddField(
            model_name="regradechange",
            name="is_part_changed",
            field=models.BooleanField(db_default=True, default=True),
        ),
        migrations.AddField(
            model_name="regradechange",
            name="retained_points",
            field=models.DecimalField(blank=True, decimal_places=2, max_digits=8, null=True),
        ),
        migrations.AddField(
            model_name="regradechange",
            name="retained_possible",
            field=models.DecimalField(blank=True, decimal_places=2, max_digits=8, null=True),
        ),
        migrations.AddField(
            model_name="regradechange",
            name="retained_total",
            field=models.DecimalField(blank=True, decimal_places=2, max_digits=14, null=True),
        ),
        migrations.AddField(
            model_name="regradedsubmission",
            name="partial_credit",
            field=models.FloatField(db_default=0.0, default=0.0),
        ),
        migrations.AddField(
            model_name="regradedsubmission",
            name="is_follow_through",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="regradedsubmission",
            name="is_rounding_error",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="regradedsubmission",
            name="retained_partial_credit",
            field=models.FloatField(db_default=0.0, default=0.0),
        ),
        migrations.AddField(
            model_name="regradedsubmission",
            name="retains_rounding_credit",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="probleminstance",
            name="part_letter",
            field=models.CharField(blank=True, db_default="", default="", max_length=1),
        ),
        migrations.AddField(
            model_name="probleminstance",
            name="problem_number",
            field=models.PositiveSmallIntegerField(default=0),
            preserve_default=False,
        ),
        migrations.RunSQL(
            "UPDATE grading_probleminstance SET problem_number = number", migrations.RunSQL.noop
        ),
    ]
