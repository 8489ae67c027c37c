"""The form that uploads a file of marks."""

from collections.abc import Sequence

from bayes_engine.tables import Table
from courses.rosters.forms import ImportForm
from grading.manual_grading.imports.services import detect_exported_sheet


class MarksImportForm(ImportForm):
    """The upload form, which preselects the marks sheet of this site's own xlsx export."""

    def detect_sheet(self, tables: Sequence[Table]) -> str | None:
        return detect_exported_sheet(tables)
