import uuid
from decimal import Decimal

import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import jobs.fields


class Migration(migrations.Migration):
    dependencies = [
        ("courses", "0007_rename_duplicate_suffix"),
        ("grading", "0016_parts"),
        ("jobs", "0006_written_work"),
        ("practice", "0006_attachments"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="AnswerFile",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("name", models.CharField(max_length=200)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("image", "Image"),
                            ("pdf", "PDF"),
                            ("text", "Script or text"),
                            ("notebook", "Notebook"),
                        ],
                        max_length=10,
                    ),
                ),
                ("preview", jobs.fields.VersionedJSONField(default=list, format_version=1)),
                ("upload_digest", models.CharField(max_length=64)),
                ("received_at", models.DateTimeField()),
            ],
            options={
                "ordering": ["received_at", "pk"],
            },
        ),
        migrations.CreateModel(
            name="AnswerPage",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveSmallIntegerField()),
                ("width", models.PositiveIntegerField()),
                ("height", models.PositiveIntegerField()),
            ],
            options={
                "ordering": ["number"],
            },
        ),
        migrations.CreateModel(
            name="Grade",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("adjustment", models.DecimalField(decimal_places=2, default=Decimal("0"), max_digits=7)),
                ("comment", models.TextField(blank=True, max_length=5000)),
                ("revision", models.PositiveIntegerField(default=1)),
                ("graded_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("rubric_changed_at", models.DateTimeField(blank=True, null=True)),
            ],
        ),
        migrations.CreateModel(
            name="GradingClaim",
            fields=[
                (
                    "problem_instance",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="grading_claim",
                        serialize=False,
                        to="grading.probleminstance",
                    ),
                ),
                ("expires_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="RegradeRequest",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("text", models.TextField(max_length=5000)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("points_before", models.DecimalField(decimal_places=2, max_digits=8)),
                ("points_after", models.DecimalField(blank=True, decimal_places=2, max_digits=8, null=True)),
                ("reply", models.TextField(blank=True, max_length=5000)),
                ("replied_at", models.DateTimeField(blank=True, null=True)),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="Rubric",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("maximum", models.DecimalField(decimal_places=2, max_digits=7)),
                ("revision", models.PositiveIntegerField(default=1)),
                ("grading_paused_until", models.DateTimeField(blank=True, null=True)),
            ],
        ),
        migrations.CreateModel(
            name="RubricItem",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("points", models.DecimalField(decimal_places=2, max_digits=7)),
                ("text", models.TextField(blank=True)),
                ("source_index", models.PositiveSmallIntegerField(blank=True, null=True)),
                ("mistake", models.CharField(blank=True, max_length=60)),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="SavedComment",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("text", models.TextField(max_length=5000)),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="WrittenSubmission",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("text", models.TextField(blank=True)),
                ("received_at", models.DateTimeField()),
                ("is_current", models.BooleanField(default=True)),
            ],
        ),
        migrations.AddField(
            model_name="assignment",
            name="is_graded_anonymously",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="assignment",
            name="last_held_at",
            field=models.DateTimeField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="assignment",
            name="regrade_request_days",
            field=models.PositiveSmallIntegerField(
                db_default=0, default=7, validators=[django.core.validators.MaxValueValidator(365)]
            ),
        ),
        migrations.AddField(
            model_name="assignmentinstance",
            name="seen_feedback_keys",
            field=models.TextField(blank=True, db_default="", default=""),
        ),
        migrations.AddField(
            model_name="assignmentproblem",
            name="expects_online_work",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="scoreoverride",
            name="comment",
            field=models.TextField(blank=True, db_default="", default=""),
        ),
        migrations.AddIndex(
            model_name="probleminstance",
            index=models.Index(fields=["assignment_problem", "variant"], name="problem_instance_queue_idx"),
        ),
        migrations.AddField(
            model_name="answerfile",
            name="content",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="+", to="jobs.storedobject"
            ),
        ),
        migrations.AddField(
            model_name="answerfile",
            name="problem_instance",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="answer_files",
                to="grading.probleminstance",
            ),
        ),
        migrations.AddField(
            model_name="lateentry",
            name="file",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="late_entries",
                to="grading.answerfile",
            ),
        ),
        migrations.AddField(
            model_name="answerpage",
            name="file",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="pages",
                to="grading.answerfile",
            ),
        ),
        migrations.AddField(
            model_name="answerpage",
            name="image",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="+", to="jobs.storedobject"
            ),
        ),
        migrations.AddField(
            model_name="grade",
            name="graded_by",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="grade",
            name="problem_instance",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="grades",
                to="grading.probleminstance",
            ),
        ),
        migrations.AddField(
            model_name="grade",
            name="submission",
            field=models.OneToOneField(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="grade",
                to="practice.submission",
            ),
        ),
        migrations.AddField(
            model_name="gradingclaim",
            name="grader",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="grading_claims",
                to="courses.membership",
            ),
        ),
        migrations.AddField(
            model_name="regraderequest",
            name="assignment_instance",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="regrade_requests",
                to="grading.assignmentinstance",
            ),
        ),
        migrations.AddField(
            model_name="regraderequest",
            name="problem_instance",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="regrade_requests",
                to="grading.probleminstance",
            ),
        ),
        migrations.AddField(
            model_name="regraderequest",
            name="replied_by",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="rubric",
            name="assignment_problem",
            field=models.OneToOneField(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="rubric",
                to="grading.assignmentproblem",
            ),
        ),
        migrations.AddField(
            model_name="rubricitem",
            name="rubric",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="items", to="grading.rubric"
            ),
        ),
        migrations.AddField(
            model_name="rubricitem",
            name="source_version",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="practice.problemversion",
            ),
        ),
        migrations.AddField(
            model_name="grade",
            name="items",
            field=models.ManyToManyField(related_name="grades", to="grading.rubricitem"),
        ),
        migrations.AddField(
            model_name="savedcomment",
            name="rubric",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="saved_comments",
                to="grading.rubric",
            ),
        ),
        migrations.AddField(
            model_name="writtensubmission",
            name="files",
            field=models.ManyToManyField(related_name="written_submissions", to="grading.answerfile"),
        ),
        migrations.AddField(
            model_name="writtensubmission",
            name="problem_instance",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="written_submissions",
                to="grading.probleminstance",
            ),
        ),
        migrations.AddField(
            model_name="grade",
            name="written_submission",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.RESTRICT,
                related_name="grades",
                to="grading.writtensubmission",
            ),
        ),
        migrations.AddConstraint(
            model_name="answerpage",
            constraint=models.UniqueConstraint(fields=("file", "number"), name="unique_answer_page_number"),
        ),
        migrations.AddConstraint(
            model_name="regraderequest",
            constraint=models.UniqueConstraint(
                condition=models.Q(("replied_at", None)),
                fields=("problem_instance",),
                name="unique_open_regrade_request",
            ),
        ),
        migrations.AddConstraint(
            model_name="regraderequest",
            constraint=models.UniqueConstraint(
                condition=models.Q(("problem_instance", None), ("replied_at", None)),
                fields=("assignment_instance",),
                name="unique_open_total_regrade_request",
            ),
        ),
        migrations.AddConstraint(
            model_name="writtensubmission",
            constraint=models.UniqueConstraint(
                condition=models.Q(("is_current", True)),
                fields=("problem_instance",),
                name="unique_current_written_submission",
            ),
        ),
        migrations.AddConstraint(
            model_name="grade",
            constraint=models.UniqueConstraint(
                condition=models.Q(("submission", None)),
                fields=("problem_instance",),
                name="unique_manual_grade",
            ),
        ),
    ]
