from collections import defaultdict
from decimal import Decimal
from itertools import groupby
from typing import Any

from django.db import migrations, models


def calculate_default_maximum(assignment: Any, items: list[Any]) -> Decimal | None:
    """Return what the assignment is out of for a student who has not been issued problems."""
    if not items:
        return Decimal(assignment.points or 0) or None
    pools = [list(pool) for _, pool in groupby(items, lambda item: item.position)]
    return Decimal(sum(pool[0].points * min(pool[0].pick, sum(not i.void for i in pool)) for pool in pools))


def store_maxima(apps: Any, schema_editor: Any) -> None:
    """Give each stored total the maximum against which it is scored now, so that no grade changes."""
    alias = schema_editor.connection.alias
    assignments, overrides, work = (
        apps.get_model("grading", name).objects.using(alias) for name in ("Assignment", "Override", "Work")
    )
    totals = overrides.filter(item=None, points__isnull=False)
    for assignment in assignments.filter(pk__in=totals.values("assignment")):
        default = calculate_default_maximum(assignment, list(assignment.items.order_by("position", "pk")))
        maxima: defaultdict[int, Decimal] = defaultdict(Decimal)
        rows = work.filter(sitting__assignment=assignment)
        for student_id, void, item_void, points in rows.values_list(
            "sitting__member", "void", "item__void", "item__points"
        ):
            is_void = item_void if void is None else void
            maxima[student_id] += 0 if is_void else points
        updated = list(totals.filter(assignment=assignment))
        for total in updated:
            total.possible = maxima.get(total.member_id, default)
        overrides.bulk_update(updated, ["possible"], batch_size=500)


class Migration(migrations.Migration):
    dependencies = [("grading", "0012_lms_column_mappings")]

    operations = [
        migrations.AddField(
            "override", "possible", models.DecimalField(blank=True, decimal_places=2, max_digits=9, null=True)
        ),
        migrations.RunPython(store_maxima, migrations.RunPython.noop),
    ]
