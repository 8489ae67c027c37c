"""Give models, fields and constraints standard names. No row changes."""

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    # Earlier data migrations of the other apps use the old names, so they must run first.
    dependencies = [("grading", "0013_typed_total_maximum"), ("courses", "0006_standard_names")]

    operations = [
        migrations.RemoveConstraint("category", "one_category_a_name"),
        migrations.RemoveConstraint("extension", "one_extension_a_student"),
        migrations.RemoveConstraint("printedproblem", "one_printed_problem_a_number"),
        migrations.RemoveConstraint("regradechange", "one_change_a_student"),
        migrations.RemoveConstraint("sitting", "one_sitting_a_student"),
        migrations.RemoveConstraint("timeloss", "unique_time_loss"),
        migrations.RemoveConstraint("work", "one_problem_a_number"),
        migrations.RenameModel("Sitting", "AssignmentInstance"),
        migrations.RenameModel("Work", "ProblemInstance"),
        migrations.RenameModel("Item", "AssignmentProblem"),
        migrations.RenameModel("Printing", "PrintRun"),
        migrations.RenameModel("Change", "AuditEntry"),
        migrations.RenameModel("Override", "ScoreOverride"),
        migrations.RenameModel("Remark", "RegradedSubmission"),
        migrations.RenameModel("WorkRemedy", "ProblemInstanceRemedy"),
        migrations.RenameField("assignmentinstance", "member", "membership"),
        migrations.RenameField("auditentry", "member", "membership"),
        migrations.RenameField("extension", "member", "membership"),
        migrations.RenameField("printedpaper", "member", "membership"),
        migrations.RenameField("scoreoverride", "member", "membership"),
        migrations.RenameField("timeloss", "member", "membership"),
        migrations.RenameField("probleminstance", "item", "assignment_problem"),
        migrations.RenameField("regrade", "item", "assignment_problem"),
        migrations.RenameField("scoreoverride", "item", "assignment_problem"),
        migrations.RenameField("lateentry", "work", "problem_instance"),
        migrations.RenameField("probleminstanceremedy", "work", "problem_instance"),
        migrations.RenameField("regradechange", "work", "problem_instance"),
        migrations.RenameField("auditentry", "made_by", "created_by"),
        migrations.RenameField("printrun", "made_by", "created_by"),
        migrations.RenameField("regrade", "made_by", "created_by"),
        migrations.RenameField("auditentry", "made_at", "created_at"),
        migrations.RenameField("printrun", "made_at", "created_at"),
        migrations.RenameField("assignmentinstance", "handed_in_at", "submitted_at"),
        migrations.RenameField("assignmentproblem", "by_hand", "is_manually_graded"),
        migrations.RenameField("printedpaper", "printing", "print_run"),
        migrations.RenameField("printedproblem", "issued", "variant"),
        migrations.RenameField("probleminstance", "issued", "variant"),
        migrations.RenameField("probleminstance", "sealed", "is_draft_locked"),
        migrations.RenameField("probleminstance", "sitting", "assignment_instance"),
        migrations.RenameField("regrade", "fault", "error"),
        migrations.RenameField("regrade", "lowers", "allows_decreases"),
        migrations.RenameField("regradedsubmission", "kept", "retains_credit"),
        migrations.RenameField("scoreoverride", "given_at", "created_at"),
        migrations.RenameField("scoreoverride", "given_by", "created_by"),
        migrations.AlterModelOptions(
            name="printrun",
            options={"ordering": ["-created_at"]},
        ),
        migrations.AlterField(
            model_name="assignmentinstance",
            name="assignment",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="assignment_instances",
                to="grading.assignment",
            ),
        ),
        migrations.AlterField(
            model_name="assignmentinstance",
            name="membership",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="assignment_instances",
                to="courses.membership",
            ),
        ),
        migrations.AlterField(
            model_name="assignmentinstance",
            name="paper",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="assignment_instances",
                to="grading.printedpaper",
            ),
        ),
        migrations.AlterField(
            model_name="assignmentproblem",
            name="assignment",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="assignment_problems",
                to="grading.assignment",
            ),
        ),
        migrations.AlterField(
            model_name="auditentry",
            name="assignment",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="audit_entries",
                to="grading.assignment",
            ),
        ),
        migrations.AlterField(
            model_name="auditentry",
            name="membership",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="audit_entries",
                to="courses.membership",
            ),
        ),
        migrations.AlterField(
            model_name="printrun",
            name="assignment",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="print_runs",
                to="grading.assignment",
            ),
        ),
        migrations.AlterField(
            model_name="printrun",
            name="course",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="print_runs",
                to="courses.course",
            ),
        ),
        migrations.AlterField(
            model_name="printrun",
            name="created_by",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="print_runs",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AlterField(
            model_name="printrun",
            name="declined_for",
            field=models.ManyToManyField(
                blank=True, related_name="declined_print_runs", to="grading.assignment"
            ),
        ),
        migrations.AlterField(
            model_name="printrun",
            name="problem_set",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="print_runs",
                to="grading.savedset",
            ),
        ),
        migrations.AlterField(
            model_name="probleminstance",
            name="assignment_instance",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="problem_instances",
                to="grading.assignmentinstance",
            ),
        ),
        migrations.AlterField(
            model_name="probleminstance",
            name="assignment_problem",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="problem_instances",
                to="grading.assignmentproblem",
            ),
        ),
        migrations.AlterField(
            model_name="probleminstance",
            name="variant",
            field=models.OneToOneField(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="problem_instance",
                to="practice.issuedvariant",
            ),
        ),
        migrations.AlterField(
            model_name="regradechange",
            name="problem_instance",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="regrade_changes",
                to="grading.probleminstance",
            ),
        ),
        migrations.AlterField(
            model_name="regradedsubmission",
            name="submission",
            field=models.OneToOneField(
                on_delete=django.db.models.deletion.CASCADE,
                primary_key=True,
                related_name="regraded_submission",
                serialize=False,
                to="practice.submission",
            ),
        ),
        migrations.AddConstraint(
            model_name="assignmentinstance",
            constraint=models.UniqueConstraint(
                fields=("membership", "assignment"), name="unique_assignment_instance"
            ),
        ),
        migrations.AddConstraint(
            model_name="category",
            constraint=models.UniqueConstraint(fields=("course", "name"), name="unique_category_name"),
        ),
        migrations.AddConstraint(
            model_name="extension",
            constraint=models.UniqueConstraint(fields=("membership", "assignment"), name="unique_extension"),
        ),
        migrations.AddConstraint(
            model_name="printedproblem",
            constraint=models.UniqueConstraint(
                fields=("paper", "number"), name="unique_printed_problem_number"
            ),
        ),
        migrations.AddConstraint(
            model_name="probleminstance",
            constraint=models.UniqueConstraint(
                fields=("assignment_instance", "number"), name="unique_problem_instance_number"
            ),
        ),
        migrations.AddConstraint(
            model_name="regradechange",
            constraint=models.UniqueConstraint(
                fields=("regrade", "problem_instance"), name="unique_regrade_change"
            ),
        ),
        migrations.AddConstraint(
            model_name="timeloss",
            constraint=models.UniqueConstraint(fields=("outage", "membership"), name="unique_time_loss"),
        ),
    ]
