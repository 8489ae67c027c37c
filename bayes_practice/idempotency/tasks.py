from django.utils import timezone

from bayes_practice.idempotency.models import RETENTION, FormSubmission
from jobs.registry import register_periodic_task


@register_periodic_task("prune-form-submissions", interval_seconds=300)
def prune_form_submissions() -> None:
    FormSubmission.objects.filter(claimed_at__lt=timezone.now() - RETENTION).delete()
