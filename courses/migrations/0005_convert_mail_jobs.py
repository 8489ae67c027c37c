"""Copy the recipients of unfinished mail jobs from their payloads to the outbox, which those jobs now read."""

from datetime import datetime, timedelta

from django.db import migrations


def convert_mail_jobs(apps, schema_editor):
    Job, Member, Message, User = map(
        apps.get_model, ["jobs.Job", "courses.Member", "courses.OutgoingMessage", "courses.User"]
    )
    unfinished = Job.objects.exclude(state="done").order_by("queued_at")
    for state, payload in unfinished.filter(name="mail-links").values_list("state", "payload"):
        if not Member.objects.filter(pk=payload["issuer"]).exists():
            continue
        # A link that was made after the request has been sent or handed out.
        lifetime = timedelta(days=2 if payload["holder"] else 21)
        members = Member.objects.filter(pk__in=payload["places"], user=payload["holder"]).exclude(
            sign_in_link__expires_at__gte=datetime.fromisoformat(payload["asked_at"]) + lifetime
        )
        for member in members:
            fields = {
                "kind": "sign-in-link",
                "recipient": member.email or member.username,
                "site_url": payload["site"],
                "user_id": member.user_id,
                "issuer_id": payload["issuer"],
                "state": "failed" if state == "failed" else "waiting",
                "detail": "Sending failed before the site was upgraded." if state == "failed" else "",
            }
            Message.objects.update_or_create(member=member, defaults=fields)
    recovery_jobs = unfinished.filter(name="mail-recovery").exclude(state="failed")
    for payload in recovery_jobs.values_list("payload", flat=True):
        for user in User.objects.filter(pk=payload["user"]).exclude(email=""):
            Message.objects.create(kind="recovery", recipient=user.email, site_url=payload["site"], user=user)


class Migration(migrations.Migration):
    dependencies = [("courses", "0004_outbox"), ("jobs", "0001_initial")]

    operations = [migrations.RunPython(convert_mail_jobs, migrations.RunPython.noop)]
