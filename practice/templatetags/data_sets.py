"""The template tag that shows a variant's data files: `{% load data_sets %}`."""

from base64 import b64encode
from dataclasses import dataclass
from urllib.parse import urlencode

from django import template
from django.template.loader import render_to_string
from django.urls import reverse

from bayes_engine import Variant
from bayes_engine.problems.data_tables import PREVIEW_ROW_COUNT
from bayes_engine.problems.downloads import Download, list_data_downloads, list_downloads
from practice.models import IssuedVariant

register = template.Library()

# A data set of up to this many rows is shown in full.
_MAX_UNTRUNCATED_ROWS = 15


@dataclass(frozen=True)
class DataPanel:
    """A `download` that is served at `url`."""

    download: Download
    url: str

    @property
    def is_truncated(self) -> bool:
        return self.download.row_count > _MAX_UNTRUNCATED_ROWS

    @property
    def rows(self) -> list[list[tuple[str, bool]]]:
        """The rows to show. Each cell is paired with whether its column is numeric."""
        return [
            [(cell, column.is_numeric) for cell, column in zip(row, self.download.columns, strict=True)]
            for row in self.download.list_rows(PREVIEW_ROW_COUNT if self.is_truncated else None)
        ]


@register.simple_tag
def render_data_sets(variant: IssuedVariant | Variant) -> str:
    """Render the variant's files. If it is not issued, it has no URL, so they are embedded in the page."""
    if not (variant.problem.data_sets or variant.problem.sampler):
        return ""
    if isinstance(variant, Variant):
        panels = [
            DataPanel(download, f"data:text/csv;base64,{b64encode(download.to_csv().encode()).decode()}")
            for download in list_data_downloads(variant)
        ]
    else:
        url = reverse("grading:lab-data" if variant.graded else "practice:lab-data", args=[variant.pk])
        panels = [
            DataPanel(download, f"{url}?{urlencode({'name': download.name})}" if download.columns else url)
            for download in list_downloads(variant.engine_variant)
        ]
    return render_to_string("practice/parts/data_sets.html", {"panels": panels})
