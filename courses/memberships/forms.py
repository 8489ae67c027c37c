"""Forms that join a course, and that edit, filter, match and erase its memberships."""

import re
from typing import Any, cast

from django import forms
from django.db.models import QuerySet

from courses.models import Course, Membership, Role, Section
from courses.rules import IDENTIFIER_FIELDS, get_match_key


class SafeModelMultipleChoiceField(forms.ModelMultipleChoiceField[Any]):
    """Rejects an ID that exceeds 64 bits as an invalid choice."""

    def clean(self, value: Any) -> QuerySet[Any]:
        try:
            return super().clean(value)
        except OverflowError:  # SQLite raises this for an ID above 64 bits in an IN list.
            raise forms.ValidationError("Choose from the list.") from None


class MembershipForm(forms.ModelForm[Membership]):
    """Edits a membership whose course is set, and checks that its identifiers are unique in that course."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name in {"section", "limited_to"} & self.fields.keys():
            field = cast("forms.ModelChoiceField[Section]", self.fields[name])
            field.queryset = self.instance.course.sections.all()
            field.empty_label = "No section" if name == "section" else None

    def clean_email(self) -> str:
        return str(self.cleaned_data["email"]).lower()

    def clean(self) -> None:
        others = self.instance.course.memberships.exclude(pk=self.instance.pk)
        for field in IDENTIFIER_FIELDS:
            key = get_match_key(field, self.cleaned_data.get(field, ""))
            for name, value in others.values_list("name", field) if key else ():
                if get_match_key(field, value) == key:
                    self.add_error(field, f"{name} has this already.")


class StudentForm(MembershipForm):
    """A student's name, identifiers, section and time multiplier."""

    class Meta:
        model = Membership
        fields = ["name", "email", "student_id", "username", "section", "time_multiplier"]
        labels = {"username": "Username in your LMS", "time_multiplier": "Time on quizzes"}
        help_texts = {"time_multiplier": "1.5 gives half as long again on every timed quiz."}
        widgets = {"time_multiplier": forms.NumberInput({"min": 1, "max": 10})}


class StaffForm(MembershipForm):
    """A staff member's name and address and, for an assistant, the sections that they may see."""

    class Meta:
        model = Membership
        fields = ["name", "email", "limited_to"]
        labels = {"email": "E-mail (optional)", "limited_to": "Limit an assistant to sections"}
        help_texts = {"limited_to": "Select none to let them see every student."}
        widgets = {"limited_to": forms.CheckboxSelectMultiple}
        field_classes = {"limited_to": SafeModelMultipleChoiceField}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.instance.is_instructor or not self.instance.course.sections.exists():
            del self.fields["limited_to"]


class InvitationForm(StaffForm):
    """The details and role of a new staff member."""

    role = forms.ChoiceField(
        choices=[
            (Role.ASSISTANT.value, "Assistant: sees students and their work"),
            (Role.INSTRUCTOR.value, "Instructor: runs this course with you, and may start others"),
        ],
        widget=forms.RadioSelect,
    )

    class Meta(StaffForm.Meta):
        fields = ["name", "email", "role", "limited_to"]

    def clean_limited_to(self) -> QuerySet[Section]:
        sections: QuerySet[Section] = self.cleaned_data["limited_to"]
        if sections and self.cleaned_data.get("role") == Role.INSTRUCTOR:
            raise forms.ValidationError(
                "An instructor sees every section. Clear this selection, or invite an assistant."
            )
        return sections


class StudentFilterForm(forms.Form):
    """The search text and filters of a list of students. `sections` are the sections to offer."""

    q = forms.CharField(label="Search", required=False, max_length=200, widget=forms.SearchInput)
    section = forms.ModelChoiceField(Section.objects.none(), required=False, empty_label="All")
    show = forms.ChoiceField(
        required=False,
        choices=[
            ("", "Enrolled"),
            ("unclaimed", "Not signed in yet"),
            ("extra", "Extra time"),
            ("dropped", "Dropped"),
        ],
    )

    def __init__(self, sections: QuerySet[Section], *args: Any) -> None:
        super().__init__(*args)
        cast("forms.ModelChoiceField[Section]", self.fields["section"]).queryset = sections


class BulkActionForm(forms.Form):
    """One action on the selected students of `course`."""

    action = forms.ChoiceField(choices=[(name, name) for name in ("move", "drop", "restore")])

    def __init__(self, course: Course, *args: Any) -> None:
        super().__init__(*args)
        self.fields["students"] = SafeModelMultipleChoiceField(course.memberships.filter(role=Role.STUDENT))
        self.fields["section"] = forms.ModelChoiceField(course.sections.all(), required=False)


class RosterEntryField(forms.ModelChoiceField[Membership]):
    def label_from_instance(self, obj: Membership) -> str:
        return ", ".join(filter(None, [obj.name, obj.student_id or obj.email or obj.username]))


class RosterMatchForm(forms.Form):
    """Selects the roster entry, among `students`, that an unconfirmed student is merged with."""

    def __init__(self, students: QuerySet[Membership], *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["place"] = RosterEntryField(
            students,
            label="Student on the roster",
            empty_label="Choose…",
            help_text="The list has the students who have not signed in yet.",
        )


class ErasureForm(forms.Form):
    word = forms.RegexField(
        "(?i)^erase$",
        strip=True,
        label="Type “erase” to confirm",
        error_messages={"invalid": "Type the word “erase”, or go back to keep the student."},
        widget=forms.TextInput({"autocomplete": "off"}),
    )


class JoinCodeForm(forms.Form):
    code = forms.CharField(
        label="Join code",
        max_length=40,
        help_text="Ten letters and digits, from your instructor.",
        widget=forms.TextInput(
            {"autocomplete": "off", "autocapitalize": "characters", "spellcheck": "false"}
        ),
    )

    def clean_code(self) -> str:
        return re.sub(r"[\W_]", "", self.cleaned_data["code"]).upper()


class JoinCourseForm(forms.Form):
    name = forms.CharField(
        label="Your full name", max_length=200, help_text="As your instructor's list has it."
    )
    student_id = forms.CharField(label="Student ID (if you have one)", max_length=100, required=False)

    def __init__(self, course: Course, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if course.sections.exists():
            self.fields["section"] = forms.ModelChoiceField(course.sections.all(), empty_label="Choose…")
