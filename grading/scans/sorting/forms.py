"""Forms that choose the student of scanned pages."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from django import forms
from django.http import QueryDict

from courses.models import Membership
from courses.rules import get_match_key, get_name_words, normalize_text
from exports.pdf.page_layout import MAX_PAGE_NUMBER
from grading.models import ScanPage
from grading.scans.sorting.identity_groups import get_written_id

MAX_LISTED_MATCHES = 5


def label_students(students: Sequence[Membership]) -> dict[Membership, str]:
    """Return a unique label, with the name and the ID, for each of `students`."""
    labels = {
        student: " · ".join(
            filter(
                None, (student.name, get_written_id(student) or student.email, "dropped" * student.dropped)
            )
        )
        for student in students
    }
    counts = Counter(labels.values())
    return {row: label if counts[label] == 1 else f"{label} #{row.pk}" for row, label in labels.items()}


class StudentChoiceForm(forms.Form):
    """Chooses one of `students`: by a button, or else by typed text, or else the proposed one."""

    student = forms.CharField(
        required=False,
        max_length=600,
        widget=forms.TextInput({"list": "student-labels", "autocomplete": "off", "spellcheck": "false"}),
        help_text="Type part of a name, or a whole student ID.",
    )
    # Membership ids.
    chosen = forms.IntegerField(required=False)
    proposed = forms.IntegerField(required=False)

    def __init__(self, students: Sequence[Membership], data: QueryDict | None, **kwargs: Any) -> None:
        super().__init__(data, **kwargs)
        self.labels = label_students(students)

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        if "student" not in data:
            return data
        text = "" if data.get("chosen") else data["student"]
        student_id = data.get("chosen") or data.get("proposed")
        matches = self._find_matches(text) if text else [row for row in self.labels if row.pk == student_id]
        if len(matches) == 1:
            data["membership"] = matches[0]
        elif matches:
            labels = "; ".join(self.labels[student] for student in matches[:MAX_LISTED_MATCHES])
            suffix = "…" if len(matches) > MAX_LISTED_MATCHES else "."
            self.add_error("student", f"{len(matches)} students match “{text}”: {labels}{suffix}")
        else:
            self.add_error(
                "student", f"None of your students matches “{text}”." if text else "Choose a student."
            )
        return data

    def _find_matches(self, text: str) -> list[Membership]:
        key, words = get_match_key("student_id", text), set(filter(None, map(normalize_text, text.split())))

        def has_words(student: Membership) -> bool:
            name_words = get_name_words(student.name.replace("-", " ")) | get_name_words(student.name)
            return all(any(name_word.startswith(word) for name_word in name_words) for word in words)

        return (
            [student for student, label in self.labels.items() if label.split() == text.split()]
            or [row for row in self.labels if get_match_key("student_id", get_written_id(row)) == key]
            or [student for student in self.labels if words and has_words(student)]
        )


class PageAssignmentForm(StudentChoiceForm):
    """Also chooses the page number of `page`. A page with a QR code can have only its printed number."""

    page_number = forms.IntegerField(
        label="Page of their paper",
        required=False,
        min_value=1,
        max_value=MAX_PAGE_NUMBER,
        help_text="As printed at its foot. Leave it empty for extra working, such as a written back.",
    )

    def __init__(
        self, students: Sequence[Membership], data: QueryDict | None, page: ScanPage, **kwargs: Any
    ) -> None:
        super().__init__(students, data, **kwargs)
        if code := page.code:
            numbered = [(code.page_number, f"Page {code.page_number} of their paper")]
            can_be_numbered = not page.is_spare_sheet and page.status != ScanPage.Status.FOREIGN
            field = self.fields["page_number"]
            field.label, field.help_text = "Assign as", ""
            field.widget = forms.Select(choices=[*numbered * can_be_numbered, ("", "Extra working")])
