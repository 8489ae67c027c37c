"""The settings that determine how a file is read. Each is detected, chosen or an open question."""

from collections.abc import Mapping
from dataclasses import dataclass, field

INCLUDE, EXCLUDE = "include", "exclude"
NONE = "none"

# The instructor's decisions by `Setting.name`. A missing or empty value leaves the decision to detection.
type Choices = Mapping[str, str]


@dataclass(frozen=True)
class Setting:
    """`options` maps each value to its label. `value` is None while `question` is unanswered."""

    name: str
    label: str
    options: Mapping[str, str]
    value: str | None
    question: str = ""
    is_chosen: bool = False

    @property
    def is_open(self) -> bool:
        return self.value is None

    @property
    def value_label(self) -> str:
        return "" if self.value is None else self.options[self.value]


@dataclass
class SettingResolver:
    """Combines detected values with `choices`, and records each resulting `Setting`."""

    choices: Choices
    settings: dict[str, Setting] = field(default_factory=dict)

    def resolve_setting(
        self, name: str, label: str, options: Mapping[str, str], detected: str | None, question: str = ""
    ) -> str | None:
        """Return the chosen value, else `detected`. Return None if `question` has to be answered first."""
        chosen = self.choices.get(name)
        if chosen and chosen not in options:
            setting = Setting(name, label, options, None, f"“{chosen[:60]}” is not possible for this file.")
        else:
            setting = Setting(name, label, options, chosen or detected, question, is_chosen=bool(chosen))
        self.settings[name] = setting
        return setting.value

    def reopen_setting(self, name: str, question: str) -> None:
        """Discard the value of the setting `name`, which turned out to be unusable."""
        setting = self.settings[name]
        self.settings[name] = Setting(name, setting.label, setting.options, None, question)
