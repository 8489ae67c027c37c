import uuid

import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("courses", "0001_initial"),
        ("jobs", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="IssuedVariant",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("graded", models.BooleanField()),
                ("params", models.JSONField()),
                ("scheme", models.JSONField()),
                ("revision", models.PositiveSmallIntegerField(default=0)),
                ("sampler_output", models.BinaryField(null=True)),
                ("issued_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("hints_taken", models.PositiveSmallIntegerField(default=0)),
                ("step_entries", models.JSONField(blank=True, null=True)),
                ("solution_shown", models.BooleanField(default=False)),
                ("first_helped_at", models.DateTimeField(blank=True, null=True)),
                (
                    "owner",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="variants",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ProblemVersion",
            fields=[
                ("digest", models.CharField(max_length=32, primary_key=True, serialize=False)),
                ("slug", models.CharField(db_index=True, max_length=100)),
                ("title", models.CharField(max_length=120)),
                ("source", models.TextField()),
            ],
        ),
        migrations.CreateModel(
            name="LabRun",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("target", models.CharField(blank=True, max_length=40)),
                ("preset", models.CharField(blank=True, max_length=40)),
                ("number", models.PositiveIntegerField()),
                ("decides_mark", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
                ("stored_settings", models.JSONField()),
                ("stored_selection", models.JSONField(null=True)),
                ("seed", models.BigIntegerField()),
                ("stored_report", models.JSONField(null=True)),
                ("stored_draws", models.BinaryField(null=True)),
                (
                    "job",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="jobs.job",
                    ),
                ),
                (
                    "owner",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="lab_runs",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "variant",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="lab_runs",
                        to="practice.issuedvariant",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="issuedvariant",
            name="version",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="+", to="practice.problemversion"
            ),
        ),
        migrations.CreateModel(
            name="CourseProblem",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("slug", models.CharField(max_length=60)),
                ("title", models.CharField(max_length=120)),
                ("last_number", models.PositiveIntegerField(default=0)),
                ("published_number", models.PositiveIntegerField(null=True)),
                ("wanted_number", models.PositiveIntegerField(null=True)),
                ("released", models.BooleanField(default=False)),
                (
                    "course",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="problems",
                        to="courses.course",
                    ),
                ),
                (
                    "published",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="practice.problemversion",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Revision",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                ("source", models.TextField()),
                ("note", models.CharField(blank=True, max_length=200)),
                ("based_on", models.PositiveIntegerField()),
                ("saved_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("findings", models.JSONField(null=True)),
                (
                    "author",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "job",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="jobs.job",
                    ),
                ),
                (
                    "problem",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="revisions",
                        to="practice.courseproblem",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Submission",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveSmallIntegerField()),
                ("text", models.TextField()),
                ("reading", models.TextField()),
                ("received_at", models.DateTimeField()),
                ("revision", models.PositiveSmallIntegerField()),
                ("correct", models.BooleanField()),
                ("mistake", models.CharField(blank=True, max_length=60)),
                ("feedback", models.TextField()),
                ("verdict_shown", models.BooleanField()),
                ("hints_taken", models.PositiveSmallIntegerField()),
                ("walked", models.BooleanField()),
                (
                    "author",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="submissions",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "variant",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="submissions",
                        to="practice.issuedvariant",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="SpareVariant",
            fields=[
                (
                    "variant",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="spare",
                        serialize=False,
                        to="practice.issuedvariant",
                    ),
                ),
                (
                    "version",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="practice.problemversion",
                    ),
                ),
            ],
        ),
        migrations.AddIndex(
            model_name="issuedvariant",
            index=models.Index(fields=["owner", "issued_at"], name="variants_of_an_owner"),
        ),
        migrations.AddConstraint(
            model_name="courseproblem",
            constraint=models.UniqueConstraint(fields=("course", "slug"), name="one_problem_a_slug"),
        ),
        migrations.AddConstraint(
            model_name="revision",
            constraint=models.UniqueConstraint(fields=("problem", "number"), name="one_revision_a_number"),
        ),
        migrations.AddConstraint(
            model_name="submission",
            constraint=models.UniqueConstraint(
                fields=("variant", "number"), name="one_submission_an_attempt"
            ),
        ),
    ]
