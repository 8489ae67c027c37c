from typing import Any

from django import template

from jobs.models import Job
from jobs.rendering import build_progress_context

register = template.Library()


@register.inclusion_tag("jobs/_progress.html", takes_context=True)
def render_job_progress(context: template.Context, job: Job) -> dict[str, Any]:
    """Show a job's progress or failure, and reload the page when it is done."""
    return build_progress_context(context["request"], job)
