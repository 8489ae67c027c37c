"""Store every printed problem as it was printed, and link paper work to the papers that were sat."""

from itertools import batched, groupby

import django.db.models.deletion
from django.db import migrations, models
from django.db.models import OuterRef, Subquery

PAPER_BATCH_SIZE = 100


def record_printed_papers(apps, schema_editor):
    variants = apps.get_model("practice", "IssuedVariant").objects.filter(pk=OuterRef("issued_id"))
    apps.get_model("grading", "PrintedProblem").objects.update(
        version=Subquery(variants.values("version")), scheme=Subquery(variants.values("scheme"))
    )
    for printing in (
        apps.get_model("grading", "Printing").objects.exclude(assignment=None).order_by("made_at")
    ):
        record_entries(printing)
        for papers in batched(printing.papers.exclude(member=None), PAPER_BATCH_SIZE, strict=False):
            record_problems(apps, printing, {paper.member_id: paper for paper in papers})
        if printing.assignment.kind == "paper":
            own_papers = printing.papers.filter(member=OuterRef("member"))
            sittings = printing.assignment.sittings.filter(member__in=printing.papers.values("member"))
            sittings.update(paper=Subquery(own_papers.values("pk")[:1]))
    # PostgreSQL cannot alter a table while its deferred constraints are unchecked.
    schema_editor.connection.check_constraints()


def record_entries(printing):
    items = list(printing.assignment.items.select_related("version").order_by("position", "pk"))
    pools = [list(pool) for _, pool in groupby(items, lambda item: item.position)]
    printing.is_from_assignment = True
    printing.versions = {item.version.slug: item.version_id for item in items}
    printing.entries = [
        {"pool": [item.version.slug for item in pool], "pick": pool[0].pick, "points": str(pool[0].points)}
        for pool in pools
    ]
    printing.save()


def record_problems(apps, printing, papers):
    """Undo the regrades and voids that followed the printing. Earlier points were not stored."""
    problem_model = apps.get_model("grading", "PrintedProblem")
    rows = apps.get_model("grading", "Work").objects.filter(
        sitting__assignment=printing.assignment_id, sitting__member__in=list(papers)
    )
    changes = apps.get_model("grading", "RegradeChange").objects.filter(
        work__in=rows, regrade__applied_at__gt=printing.made_at
    )
    keys, voids = {}, {}
    # The earliest change comes last, and so stays.
    for change in changes.select_related("regrade").order_by("-regrade__applied_at"):
        keys[change.work_id] = change.old_version_id, change.old_scheme
        if change.regrade.action != "mend":
            voids[change.work_id] = change.regrade.action == "restore"
    problems = []
    for work in rows.select_related("sitting", "item", "issued"):
        version_id, scheme = keys.get(work.pk, (work.issued.version_id, work.issued.scheme))
        was_void = voids.get(work.pk, work.item.void if work.void is None else work.void)
        problems.append(
            problem_model(
                paper=papers[work.sitting.member_id],
                number=work.number,
                issued_id=work.issued_id,
                version_id=version_id,
                scheme=scheme,
                points=0 if was_void else work.item.points,
            )
        )
    problem_model.objects.bulk_create(problems, batch_size=500)


class Migration(migrations.Migration):
    dependencies = [("grading", "0010_override_original_points"), ("practice", "0001_initial")]

    operations = [
        migrations.AddField("printing", "is_from_assignment", models.BooleanField(default=False)),
        migrations.AddField("printing", "is_shared", models.BooleanField(default=False)),
        migrations.AddField(
            "printing",
            "declined_for",
            models.ManyToManyField(blank=True, related_name="declined_printings", to="grading.assignment"),
        ),
        migrations.AlterField(
            "printing",
            "assignment",
            models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="printings",
                to="grading.assignment",
            ),
        ),
        migrations.AlterField("printedpaper", "code", models.CharField(db_index=True, max_length=7)),
        migrations.AddField(
            "sitting",
            "paper",
            models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="sittings",
                to="grading.printedpaper",
            ),
        ),
        migrations.AlterField(
            "printedproblem",
            "issued",
            models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="printed_problems",
                to="practice.issuedvariant",
            ),
        ),
        migrations.AddField(
            "printedproblem",
            "version",
            models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="practice.problemversion",
            ),
        ),
        migrations.AddField("printedproblem", "scheme", models.JSONField(null=True)),
        migrations.RunPython(record_printed_papers, migrations.RunPython.noop),
        migrations.AlterField(
            "printedproblem",
            "version",
            models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="+", to="practice.problemversion"
            ),
        ),
        migrations.AlterField("printedproblem", "scheme", models.JSONField()),
    ]
