"""The form for a course's categories."""

from django import forms

from grading.gradebook.services import CategoryValues

MAX_CATEGORIES = 50


class CategoryForm(forms.Form):
    id = forms.IntegerField(required=False, widget=forms.HiddenInput)
    name = forms.CharField(max_length=100)
    weight = forms.DecimalField(label="Weight, in %", initial=0, min_value=0, max_value=100, decimal_places=2)
    drop_lowest = forms.IntegerField(label="Lowest marks to drop", initial=0, min_value=0, max_value=100)

    def get_values(self) -> CategoryValues:
        """Return the row. A form that is marked for deletion is valid even without its other fields."""
        data = self.cleaned_data
        return CategoryValues(
            data.get("id"),
            data.get("name", ""),
            data.get("weight", 0),
            data.get("drop_lowest", 0),
            data.get("DELETE", False),
        )


CategoryFormSet = forms.formset_factory(
    CategoryForm, can_delete=True, max_num=MAX_CATEGORIES, absolute_max=MAX_CATEGORIES, validate_max=True
)
