"""Give models, fields and constraints standard names. No row changes."""

import django.db.models.deletion
import django.db.models.functions.text
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    # Earlier data migrations of the other apps use the old names, so they must run first.
    dependencies = [("courses", "0005_convert_mail_jobs"), ("grading", "0013_typed_total_maximum")]

    operations = [
        migrations.RemoveConstraint("member", "one_place_an_account"),
        migrations.RemoveConstraint("member", "one_place_by_email"),
        migrations.RemoveConstraint("member", "one_place_by_student_id"),
        migrations.RemoveConstraint("member", "one_place_by_username"),
        migrations.RemoveConstraint("section", "one_section_a_name"),
        migrations.RenameModel("Member", "Membership"),
        migrations.RenameModel("Tally", "RateLimitCounter"),
        migrations.RenameField("signinlink", "member", "membership"),
        migrations.RenameField("signinlink", "holder", "user"),
        migrations.RenameField("outgoingmessage", "member", "membership"),
        migrations.AlterField(
            model_name="membership",
            name="course",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="memberships", to="courses.course"
            ),
        ),
        migrations.AlterField(
            model_name="membership",
            name="section",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="memberships",
                to="courses.section",
            ),
        ),
        migrations.AlterField(
            model_name="membership",
            name="user",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="memberships",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddConstraint(
            model_name="membership",
            constraint=models.UniqueConstraint(fields=("course", "user"), name="unique_membership_user"),
        ),
        migrations.AddConstraint(
            model_name="membership",
            constraint=models.UniqueConstraint(
                models.F("course"),
                django.db.models.functions.text.Lower("email"),
                condition=models.Q(("email", ""), _negated=True),
                name="unique_membership_email",
            ),
        ),
        migrations.AddConstraint(
            model_name="membership",
            constraint=models.UniqueConstraint(
                models.F("course"),
                django.db.models.functions.text.Lower("student_id"),
                condition=models.Q(("student_id", ""), _negated=True),
                name="unique_membership_student_id",
            ),
        ),
        migrations.AddConstraint(
            model_name="membership",
            constraint=models.UniqueConstraint(
                models.F("course"),
                django.db.models.functions.text.Lower("username"),
                condition=models.Q(("username", ""), _negated=True),
                name="unique_membership_username",
            ),
        ),
        migrations.AddConstraint(
            model_name="section",
            constraint=models.UniqueConstraint(fields=("course", "name"), name="unique_section_name"),
        ),
    ]
