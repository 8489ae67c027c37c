"""Forms for courses and sections."""

from functools import cache
from zoneinfo import available_timezones

from django import forms

from courses.change_previews import add_confirmation_field, get_time_zone_warnings
from courses.models import Course, Section


@cache
def get_time_zone_choices() -> list[tuple[str, str]]:
    """Return the choices of the time zone field: UTC and every regional IANA zone."""
    names = sorted(name for name in available_timezones() if "/" in name and not name.startswith("Etc/"))
    return [("", "Choose…"), *((name, name.replace("_", " ")) for name in ["UTC", *names])]


class CourseForm(forms.ModelForm[Course]):
    time_zone = forms.ChoiceField(
        choices=get_time_zone_choices, help_text="Deadlines are set and shown in this zone."
    )

    class Meta:
        model = Course
        fields = ["title", "term", "time_zone"]
        labels = {"term": "Term (optional)"}
        help_texts = {"title": "Such as STAT 310: Bayesian Inference.", "term": "Such as Spring 2027."}

    def clean(self) -> None:
        if self.instance.pk and "time_zone" in self.cleaned_data:
            add_confirmation_field(
                self, get_time_zone_warnings(self.instance.pk, self.cleaned_data["time_zone"])
            )


class SectionForm(forms.ModelForm[Section]):
    class Meta:
        model = Section
        fields = ["name"]
        labels = {"name": "Section name"}

    def clean_name(self) -> str:
        name = " ".join(self.cleaned_data["name"].split())
        others = self.instance.course.sections.exclude(pk=self.instance.pk)
        if name.lower() in {section.name.lower() for section in others}:
            raise forms.ValidationError(f"There is a section “{name}” already.")
        return name
