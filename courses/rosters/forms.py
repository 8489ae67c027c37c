"""The form of every import. It carries the uploaded file and the reading choices between requests."""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from django import forms
from django.core import signing

from bayes_engine.tables import MAX_BYTES, Table, TableError
from courses.rosters.parsing.interpretation import LAYOUT_NAMES, Interpretation, interpret_file
from courses.rosters.parsing.layout import get_column_letter, shorten_text
from courses.rosters.parsing.row_selection import EXCLUDED_ROWS
from courses.rosters.parsing.settings import NONE, Setting
from courses.rules import calculate_digest

_SALT = "carried table"
FILE_SETTING_NAMES = ("sheet", "encoding", "separator")
# After a change to one of these, row numbers and column letters mean other cells.
TABLE_SETTING_NAMES = ("sheet", "separator")
_ROW_CHOICE_NAME = re.compile(rf"{EXCLUDED_ROWS}|row_\d+|(role|status|section\w*):.*", re.DOTALL)


class ImportForm(forms.Form):
    """Valid once the file is a readable table. Render it with `courses/rosters/import_choices.html`.

    The signed hidden field `carried` holds the file, so the server stores no copy before the import.
    """

    is_roster = False
    interpretation: Interpretation
    choices: dict[str, str]
    carried: str
    is_table_changed: bool

    file = forms.FileField(
        required=False, help_text="CSV, TSV, xlsx, xls or ods, up to 10 MB and 20,000 rows."
    )

    def clean(self) -> dict[str, Any]:
        if self.errors:
            return {}
        signer, upload = signing.Signer(salt=_SALT), self.cleaned_data["file"]
        try:
            if upload:
                content = upload.read(MAX_BYTES + 1)
            else:
                content = signer.unsign_object(self.data.get("carried", "")).encode("latin_1")
            self.is_table_changed = bool(upload) or any(map(self._is_changed, TABLE_SETTING_NAMES))
            self.choices = self._get_choices()
            self.interpretation = interpret_file(
                content, self.choices, is_roster=self.is_roster, detect_sheet=self.detect_sheet
            )
        except signing.BadSignature:
            raise forms.ValidationError({"file": "Choose a file."}) from None
        except TableError as error:
            raise forms.ValidationError({"file": str(error)}) from None
        self.carried = (
            signer.sign_object(content.decode("latin_1"), compress=True) if upload else self.data["carried"]
        )
        return {}

    def detect_sheet(self, tables: Sequence[Table]) -> str | None:
        """Override to return the name of the sheet to read where several are plausible."""
        return None

    def _is_changed(self, name: str) -> bool:
        shown = self.data.get(f"shown_{name}")
        return bool(shown and self.data.get(name)) and self.data[name] != shown

    def _get_choices(self) -> dict[str, str]:
        if self.cleaned_data["file"] and "carried" in self.data:
            return {}  # The choices were made for the previous file.
        is_reset = any(map(self._is_changed, TABLE_SETTING_NAMES))
        return {
            name: value
            for name, value in self.data.items()
            if value
            and (
                name in FILE_SETTING_NAMES
                or (not is_reset and (name in LAYOUT_NAMES or _ROW_CHOICE_NAME.fullmatch(name)))
            )
        }

    @cached_property
    def digest(self) -> str:
        """Identifies the file and every decision about how it is read."""
        values = {name: setting.value for name, setting in self.interpretation.settings.items()}
        return calculate_digest((self.carried, values, list(self.interpretation.rows)))

    @property
    def is_previewed(self) -> bool:
        """Whether no question is open, and the file is read exactly as the submitted page showed it."""
        return not self.interpretation.questions and self.data.get("shown_digest") == self.digest

    @property
    def hidden_values(self) -> Mapping[str, str]:
        settings = self.interpretation.settings
        shown = {
            f"shown_{name}": settings[name].value or "" for name in TABLE_SETTING_NAMES if name in settings
        }
        return {"carried": self.carried, "shown_digest": self.digest, **shown}

    @property
    def questions(self) -> list[Setting]:
        """The open questions that have a list of options."""
        return [setting for setting in self.interpretation.questions if setting.options]

    @property
    def excluded_rows_error(self) -> str:
        setting = self.interpretation.settings.get(EXCLUDED_ROWS)
        return setting.question if setting else ""

    @cached_property
    def settings_by_group(self) -> Mapping[str, list[Setting]]:
        """The settings that have a value, under "file", "columns" and "rows"."""
        groups: dict[str, list[Setting]] = {"file": [], "columns": [], "rows": []}
        for name, setting in self.interpretation.settings.items():
            if not setting.is_open:
                is_file_setting = name in (*FILE_SETTING_NAMES, "header_row")
                groups["file" if is_file_setting else "columns" if name in LAYOUT_NAMES else "rows"].append(
                    setting
                )
        return groups

    @property
    def summary(self) -> list[Setting]:
        """The settings to show without opening the controls."""
        groups = self.settings_by_group
        return [*groups["file"], *(setting for setting in groups["columns"] if setting.value != NONE)]

    @property
    def other_columns(self) -> list[str]:
        """The letter and heading of each column that holds no detail of a student."""
        return [
            f"{get_column_letter(index)}: {shorten_text(heading) or 'No heading'}"
            for index, heading in self.interpretation.unused_columns.items()
        ]

    @property
    def excluded_count(self) -> int:
        return sum(not row.is_restored for row in self.interpretation.excluded_rows)

    @property
    def needs_columns(self) -> bool:
        """Whether the instructor has to assign the columns, because no heading was recognised."""
        is_unassigned = self.interpretation.layout.columns.keys() <= {"email"}
        return is_unassigned and any(setting.name in LAYOUT_NAMES for setting in self.questions)


class RosterImportForm(ImportForm):
    is_roster = True

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["file"].label = "Class list"
