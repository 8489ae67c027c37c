"""The form for a run's settings and summaries, and fields that parse numbers as answers are parsed."""

import re
from typing import Any

from django import forms
from django.http import QueryDict

from bayes_engine.answers import MAX_LENGTH, Kind, Unreadable, read_answer
from bayes_engine.samplers import ALGORITHMS, Settings, get_default_settings
from bayes_engine.samplers.quantities import get_argument_names, list_derived_quantities
from bayes_engine.samplers.report import Selection
from bayes_engine.samplers.run import MAX_CHAINS, MAX_ITERATIONS, MIN_RETAINED_ITERATIONS, InvalidSettingError
from practice.lab.contexts import LabContext
from practice.models import LabRun

_DECIMAL_COMMA_PATTERN = re.compile(r"\d,\d")

SUMMARY_FIELDS = ("quantity", "mean", "sd", "autocorrelations", "quantiles", "above")
# The valid range of each argument of a derived quantity, and the error for a value outside it or missing.
ARGUMENT_LIMITS = {
    "x": (-1e9, 1e9, "This quantity needs a value of x, between −1e9 and 1e9."),
    "trial_count": (1, 1_000_000, "This quantity needs a number of trials, from 1 to 1,000,000."),
}
# Each algorithm has its own scale field, so that switching does not reinterpret an SD as a multiplier.
SCALE_FIELDS = {"metropolis": "scale", "hastings": "width"}


def _parse_number(text: str, kind: Kind) -> float:
    try:
        value = read_answer(text, kind).value
    except Unreadable as error:
        raise forms.ValidationError(str(error)) from None
    assert isinstance(value, int | float)
    return value


class NumberField(forms.CharField):
    def __init__(self, kind: Kind = "number", **options: Any) -> None:
        super().__init__(max_length=MAX_LENGTH, **options)
        self.kind = kind
        self.widget.attrs |= {"autocomplete": "off", "spellcheck": "false"}

    def clean(self, value: Any) -> Any:
        text = super().clean(value)
        return _parse_number(text, self.kind) if text else None


class NumberListField(NumberField):
    """Numbers separated by spaces, semicolons, or commas that cannot be decimal commas."""

    MAX_COUNT = 8

    def clean(self, value: Any) -> Any:
        text = re.sub(r"\s+%", "%", forms.CharField.clean(self, value))
        items = [item for item in re.split(r"[;\s]+|,(?!\d)|(?<!\d),", text) if item]
        if any(_DECIMAL_COMMA_PATTERN.search(item) for item in items):
            raise forms.ValidationError("Use a point for decimals, and put a space between the numbers.")
        if len(items) > self.MAX_COUNT:
            raise forms.ValidationError(f"Give at most {self.MAX_COUNT} numbers.")
        return tuple(_parse_number(item, self.kind) for item in items)


def _format_numbers(*numbers: float) -> str:
    return ", ".join(f"{number:.12g}" for number in numbers)


class RunForm(forms.Form):
    """The settings and summaries of a run. The lab context determines which fields exist."""

    algorithm = forms.ChoiceField(widget=forms.RadioSelect)
    scale = NumberField(label="Proposal SD", required=False, help_text="The typical length of a step.")
    width = NumberField(
        label="Proposal width",
        required=False,
        help_text="The width of the t proposal distribution. At 1 it is about as wide as the target.",
    )
    chains = NumberField("integer", help_text=f"1 to {MAX_CHAINS}")
    iterations = NumberField("integer", help_text=f"Up to {MAX_ITERATIONS:,}")
    burn_in = NumberField("integer", label="Burn-in", help_text="Per chain")
    starts = NumberListField(required=False, help_text="One for each chain, or blank to spread them out.")

    quantity = forms.ChoiceField()
    x = NumberField(label="Value of x", required=False, help_text="For a quantity at x.")
    trial_count = NumberField(
        "integer", label="Number of trials", required=False, help_text="The size of the new group."
    )
    mean = forms.BooleanField(required=False)
    sd = forms.BooleanField(label="SD", required=False)
    autocorrelations = forms.BooleanField(required=False)
    diagnostics = forms.BooleanField(label="R-hat and ESS", required=False)
    quantiles = NumberListField("probability", required=False, help_text="For example: 25% 50% 75%")
    above = NumberField(label="Share of draws above", required=False)

    settings: Settings

    def __init__(
        self, lab_context: LabContext, data: QueryDict | None = None, initial_run: LabRun | None = None
    ) -> None:
        super().__init__(data, label_suffix="")
        self.lab_context = lab_context
        if lab_context.challenge:
            self.fields = {"scale": self.fields["scale"]}
            self.fields["scale"].required = True
            return
        if model := lab_context.model:
            algorithm_choices = [
                (name, ALGORITHMS[name].title) for name in ALGORITHMS if name in model.algorithms
            ]
            self.fields["algorithm"] = forms.ChoiceField(choices=algorithm_choices, widget=forms.RadioSelect)
            self.fields["starts"].label = f"Starting values of {lab_context.main_parameter}"
            self.initial = {"scale": _format_numbers(model.suggest_step_scale()), "width": "1"}
            self._set_initial_settings(initial_run.settings if initial_run else get_default_settings(model))
        else:
            self.fields = {name: self.fields[name] for name in ("burn_in", "diagnostics", *SUMMARY_FIELDS)}
            self.initial = {"burn_in": initial_run.settings.burn_in if initial_run else 0}
        # A sampled run always shows these. A single given chain has no R-hat, and its ESS can be a key.
        if not lab_context.given_chains or len(lab_context.given_chains.draws) == 1:
            del self.fields["diagnostics"]
        choices = [
            (name, name)
            for name in (*lab_context.parameter_names, *list_derived_quantities(lab_context.model))
        ]
        for argument_name in ARGUMENT_LIMITS:
            if not any(argument_name in get_argument_names(name) for name, _ in choices):
                self.fields.pop(argument_name, None)
        # No default for a problem: identifying the quantity is part of the exercise.
        must_choose = lab_context.issued_variant is not None and len(choices) > 1
        self.fields["quantity"] = forms.ChoiceField(
            choices=[("", "Choose…")] * must_choose + choices, required=must_choose
        )
        self.initial = {**self.initial, "quantity": "" if must_choose else lab_context.main_parameter}
        if initial_run and (selection := initial_run.selection):
            above = "" if selection.above is None else _format_numbers(selection.above)
            self.initial = {
                **self.initial,
                **vars(selection),
                "quantiles": _format_numbers(*selection.quantiles),
                "above": above,
                "x": "" if selection.x is None else _format_numbers(selection.x),
            }

    def _set_initial_settings(self, settings: Settings) -> None:
        initial = {
            **self.initial,
            **vars(settings),
            "starts": _format_numbers(*settings.starts),
            "scale": self.initial["scale"],
        }
        if settings.algorithm in SCALE_FIELDS:
            initial[SCALE_FIELDS[settings.algorithm]] = _format_numbers(settings.scale)
        self.initial = initial

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        scale_field = SCALE_FIELDS.get(data.get("algorithm", "metropolis"))
        # The scale field of an unselected algorithm is hidden, so its errors must not block the run.
        for hidden in set(SCALE_FIELDS.values()) - {scale_field}:
            self.errors.pop(hidden, None)
        self._clean_arguments(data)
        if not self.errors:
            try:
                self.settings = self._build_settings(data, (data.get(scale_field) or 0) if scale_field else 1)
            except InvalidSettingError as error:
                self.add_error(scale_field if error.field == "scale" else error.field, str(error))
        return data

    def _clean_arguments(self, data: dict[str, Any]) -> None:
        for name, (minimum, maximum, message) in ARGUMENT_LIMITS.items():
            if name not in get_argument_names(data.get("quantity", "")):
                # The field is hidden for other quantities, so its errors must not block the run.
                self.errors.pop(name, None)
                data[name] = None
            elif name not in self.errors and (data[name] is None or not minimum <= data[name] <= maximum):
                self.add_error(name, message)

    def _build_settings(self, data: dict[str, Any], scale: float) -> Settings:
        if self.lab_context.given_chains:
            chains, iterations, _ = self.lab_context.given_chains.draws.shape
            if not 0 <= data["burn_in"] <= iterations - MIN_RETAINED_ITERATIONS:
                raise InvalidSettingError(
                    "burn_in", f"Burn-in must be from 0 to {iterations - MIN_RETAINED_ITERATIONS:,}."
                )
            return Settings(chains=chains, iterations=iterations, burn_in=data["burn_in"])
        assert self.lab_context.model
        if self.lab_context.challenge:
            settings = self.lab_context.challenge.build_settings(scale)
        else:
            values = {name: data[name] for name in ("algorithm", "chains", "iterations", "burn_in", "starts")}
            settings = Settings(scale=scale, **values)
        settings.check(self.lab_context.model)
        return settings

    @property
    def selection(self) -> Selection | None:
        if "quantity" not in self.fields:
            return None
        values = {name: self.cleaned_data[name] for name in (*SUMMARY_FIELDS, *ARGUMENT_LIMITS)}
        values["quantity"] = values["quantity"] or self.lab_context.main_parameter
        return Selection(**values, diagnostics=self.cleaned_data.get("diagnostics", False))
