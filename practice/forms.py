"""The filter and search form of the problem library."""

from collections.abc import Collection
from typing import Any

from django import forms

from bayes_engine import LEVELS, Problem
from bayes_engine.problem_format.topics import list_topics, to_topic_key
from practice.rules import get_required_tools
from practice.search import search_problems

_TOOL_LABELS = {
    "hand": "By hand",
    "calculator": "Calculator or tables",
    "sampler": "Sampler or software",
    "paper": "Pen and paper",
    "written": "Written answer",
}


class TopicField(forms.ChoiceField):
    """Selects a topic by any spelling of its name, and cleans to its key."""

    def to_python(self, value: Any) -> str:
        return to_topic_key(super().to_python(value) or "")


class LibraryFilterForm(forms.Form):
    q = forms.CharField(label="Search", required=False, max_length=200, widget=forms.SearchInput)
    topic = TopicField(required=False)
    level = forms.TypedChoiceField(
        choices={"": "Any level", **{str(n): name for n, name in LEVELS.items()}}, coerce=int, required=False
    )
    tools = forms.ChoiceField(label="Tools needed", choices={"": "Anything", **_TOOL_LABELS}, required=False)

    @property
    def query(self) -> str:
        """The search text. It is available after `filter_problems`."""
        return str(self.cleaned_data.get("q", ""))

    def filter_problems(self, problems: Collection[Problem]) -> list[Problem]:
        """Offer the topics of `problems`, and return those that match every valid filter, best first."""
        self.fields["topic"] = TopicField(choices={"": "All topics", **list_topics(problems)}, required=False)
        self.is_valid()
        topic, level, tools = (self.cleaned_data.get(name) for name in ("topic", "level", "tools"))
        return [
            problem
            for problem in search_problems(self.query, problems)
            if topic in (None, "", problem.topic)
            and level in (None, "", problem.level)
            and tools in (None, "", get_required_tools(problem))
        ]
