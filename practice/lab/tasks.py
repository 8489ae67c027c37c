"""The lab's job handlers and periodic cleanup."""

import uuid
from importlib import import_module

import numpy as np

from bayes_engine import ProblemError, bank
from bayes_engine.samplers import sample
from bayes_engine.samplers.report import build_report
from jobs.context import JobContext
from jobs.enums import QueueName
from jobs.exceptions import JobFailedError
from jobs.models import Job
from jobs.registry import register_handler, register_periodic_task, register_warm_up
from practice.lab import services
from practice.lab.contexts import LabContext, get_run_context
from practice.models import REPORT_JSON, IssuedVariant, LabRun, PregeneratedVariant, ProblemVersion
from practice.services import PRACTICE_VARIANT_JOB, draw_issued_variants, save_issued_variants


# A job records its run's usage of the disk budget, so it is retained for as long as the run.
@register_handler(
    services.RUN_JOB,
    queue_name=QueueName.INTERACTIVE,
    time_limit=60,
    max_per_owner=services.MAX_QUEUED_RUNS,
    retention_days=services.RUN_LIFETIME.days,
    is_disposable=True,
    delete_results=services.delete_job_run,
)
def execute_run(context: JobContext) -> None:
    """Sample the chains of the run in the payload, and store its report and draws."""
    run, lab_context = _load_run(context)
    if lab_context.model:
        chains = sample(
            lab_context.model,
            run.settings,
            np.random.default_rng(run.seed),
            lambda fraction: context.report_progress(round(fraction * 90), 100, "Sampling"),
        )
    else:
        chains = lab_context.load_chains(run)
    report = build_report(
        chains,
        run.settings,
        lab_context.model,
        run.selection,
        reveals_truth=lab_context.reference_model is not None,
    )
    draws = LabRun.pack_draws(chains.draws) if lab_context.stores_draws else None
    results = {"stored_report": REPORT_JSON.dump_python(report, mode="json"), "stored_draws": draws}
    context.stored_bytes += len(draws or b"")
    with context.commit_results():
        LabRun.objects.filter(pk=run.pk).update(**results)


@register_handler(
    PRACTICE_VARIANT_JOB,
    queue_name=QueueName.INTERACTIVE,
    time_limit=60,
    retention_days=1,
    stores_permanently=True,
)
def issue_practice_variant(context: JobContext) -> None:
    """Draw and store the practice variant that `practice.services.start_practice` requested."""
    context.report_progress(0, 1, "Running your sampler")
    version = ProblemVersion.objects.get(pk=context.payload["version"])
    issued_variants = _draw_variants(version, graded=False, id=uuid.UUID(context.payload["id"]))
    context.stored_bytes += sum(len(row.sampler_output or b"") for row in issued_variants)
    with context.commit_results():
        # Reload the owner: if a guest has signed in since, the job now belongs to their account.
        owner_id = Job.objects.values_list("owner_id", flat=True).get(pk=context.job.pk)
        for row in issued_variants:
            row.owner_id = owner_id
        save_issued_variants(issued_variants)


@register_handler(
    services.EXPORT_JOB,
    queue_name=QueueName.INTERACTIVE,
    time_limit=60,
    max_per_owner=2,
    retention_days=1 / 24,
    is_download=True,
    is_disposable=True,
)
def export_draws(context: JobContext) -> None:
    """Save the draws of the run in the payload as the job's CSV file."""
    run, lab_context = _load_run(context)
    name, text = services.format_draws_csv(lab_context, run)
    context.save_file(name, text.encode(), "text/csv; charset=utf-8")


@register_handler(services.PREGENERATION_JOB, queue_name=QueueName.BULK, time_limit=300, graded=True)
def draw_pregenerated_variants(context: JobContext) -> None:
    """Draw and store one batch of the variants that `pregenerate_variants` requested."""
    version, issued_variants = ProblemVersion.objects.get(pk=context.payload["version"]), []
    for index in range(context.payload["count"]):
        context.report_progress(index, context.payload["count"], "Running chains")
        issued_variants += _draw_variants(version, graded=True)
    with context.commit_results():
        save_issued_variants(issued_variants)
        PregeneratedVariant.objects.bulk_create(
            PregeneratedVariant(variant=row, version=version) for row in issued_variants if not row.part_index
        )


@register_warm_up(QueueName.INTERACTIVE)
def preload_run_dependencies() -> None:
    """Import ArviZ and load the built-in problems before the first run, which would otherwise wait."""
    import_module("arviz_stats.base.array")
    bank()


@register_periodic_task("prune-lab", interval_seconds=60)
def prune_lab() -> None:
    """Delete expired lab runs and unclaimed pregenerated variants."""
    services.prune_runs()
    services.prune_pregenerated_variants()


def _draw_variants(version: ProblemVersion, graded: bool, id: uuid.UUID | None = None) -> list[IssuedVariant]:
    try:
        return draw_issued_variants(version, graded=graded, id=id)
    except ProblemError as error:
        raise JobFailedError(f"This problem could not be drawn: {error}") from None


def _load_run(context: JobContext) -> tuple[LabRun, LabContext]:
    run = LabRun.objects.select_related("variant").filter(pk=context.payload["run"]).first()
    lab_context = get_run_context(run) if run else None
    if run is None or lab_context is None:
        raise JobFailedError("This run has been deleted. Start a new one.")
    return run, lab_context
