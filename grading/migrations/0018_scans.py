import uuid

import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import jobs.fields


class Migration(migrations.Migration):
    dependencies = [
        ("grading", "0017_written_work"),
        ("jobs", "0006_written_work"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="grade",
            name="is_detached",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="grade",
            name="scan_digest",
            field=models.BigIntegerField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="printedpaper",
            name="scan_secret",
            field=models.CharField(blank=True, db_default="", default="", max_length=32),
        ),
        migrations.AddField(
            model_name="probleminstance",
            name="is_scanned",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="probleminstance",
            name="scan_digest",
            field=models.BigIntegerField(db_default=0, default=0),
        ),
        migrations.AddField(
            model_name="regraderequest",
            name="problem_points_after",
            field=models.DecimalField(blank=True, decimal_places=2, max_digits=8, null=True),
        ),
        migrations.AddField(
            model_name="regraderequest",
            name="problem_points_before",
            field=models.DecimalField(blank=True, decimal_places=2, max_digits=8, null=True),
        ),
        migrations.CreateModel(
            name="PrintedLayout",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("token", models.CharField(max_length=16, unique=True)),
                ("stored_layout", jobs.fields.VersionedJSONField(format_version=1)),
                (
                    "paper",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="layouts",
                        to="grading.printedpaper",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ScanBatch",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=200)),
                ("size", models.PositiveBigIntegerField()),
                ("digest", models.CharField(max_length=64)),
                ("uploaded_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("page_count", models.PositiveIntegerField(blank=True, null=True)),
                ("completed_at", models.DateTimeField(blank=True, null=True)),
                ("error", models.TextField(blank=True)),
                (
                    "assignment",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="scan_batches",
                        to="grading.assignment",
                    ),
                ),
                (
                    "job",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="jobs.job",
                    ),
                ),
                (
                    "uploaded_by",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="ScanChunk",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("index", models.PositiveIntegerField()),
                (
                    "batch",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="chunks",
                        to="grading.scanbatch",
                    ),
                ),
                (
                    "content",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="jobs.storedobject"
                    ),
                ),
            ],
            options={
                "ordering": ["index"],
            },
        ),
        migrations.CreateModel(
            name="ScanPage",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("index", models.PositiveIntegerField()),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("placed", "Placed"),
                            ("extra", "Extra working"),
                            ("unidentified", "Student not confirmed"),
                            ("duplicate", "Duplicate"),
                            ("unreadable", "Unreadable"),
                            ("foreign", "Not of this assignment"),
                            ("blank", "Blank"),
                            ("discarded", "Discarded"),
                            ("repeated", "Uploaded before"),
                        ],
                        max_length=12,
                    ),
                ),
                ("width", models.PositiveIntegerField(default=0)),
                ("height", models.PositiveIntegerField(default=0)),
                ("digest", models.CharField(db_index=True, max_length=64)),
                ("code_text", models.CharField(blank=True, max_length=40)),
                ("is_registered", models.BooleanField(default=False)),
                ("stored_reading", jobs.fields.VersionedJSONField(default=dict, format_version=1)),
                ("error", models.TextField(blank=True)),
                ("page_number", models.PositiveSmallIntegerField(blank=True, null=True)),
                ("quarter_turns", models.PositiveSmallIntegerField(default=0)),
                ("decided_at", models.DateTimeField(blank=True, null=True)),
                (
                    "assignment_instance",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="scan_pages",
                        to="grading.assignmentinstance",
                    ),
                ),
                (
                    "batch",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="pages",
                        to="grading.scanbatch",
                    ),
                ),
                (
                    "decided_by",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "image",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="jobs.storedobject",
                    ),
                ),
                (
                    "layout",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="pages",
                        to="grading.printedlayout",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="PaperAnswer",
            fields=[
                (
                    "problem_instance",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="paper_answer",
                        serialize=False,
                        to="grading.probleminstance",
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("pending", "To review"),
                            ("accepted", "Read by software"),
                            ("reopened", "To review again"),
                            ("confirmed", "Confirmed"),
                            ("typed", "Typed"),
                        ],
                        max_length=10,
                    ),
                ),
                ("text", models.TextField(blank=True)),
                ("probability", models.FloatField(default=0.0)),
                ("revision", models.UUIDField(default=uuid.uuid4)),
                ("read_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "read_by",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "page",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="answers",
                        to="grading.scanpage",
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="scanbatch",
            constraint=models.UniqueConstraint(fields=("assignment", "digest"), name="unique_scan_batch"),
        ),
        migrations.AddConstraint(
            model_name="scanchunk",
            constraint=models.UniqueConstraint(fields=("batch", "index"), name="unique_scan_chunk"),
        ),
        migrations.AddConstraint(
            model_name="scanpage",
            constraint=models.UniqueConstraint(fields=("batch", "index"), name="unique_scan_page"),
        ),
        migrations.AddConstraint(
            model_name="scanpage",
            constraint=models.UniqueConstraint(
                condition=models.Q(("status", "placed")),
                fields=("assignment_instance", "page_number"),
                name="unique_placed_scan_page",
            ),
        ),
    ]
