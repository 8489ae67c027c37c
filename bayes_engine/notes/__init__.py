"""A short page of revision notes for each topic, read from the TOML files in this directory.

A file has `text`, and `[[figure]]` tables as in a problem file, which the text embeds as <<f1>>, <<f2>>, …
"""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from bayes_engine.errors import SourceLocation
from bayes_engine.formulas.budget import OperationBudget
from bayes_engine.formulas.formula import Template
from bayes_engine.formulas.values import remove_float_error
from bayes_engine.plots import Plot
from bayes_engine.problem_format.figures import Figure, format_figure_reference
from bayes_engine.problem_format.spec import TOPICS, FigureSpec


@dataclass(frozen=True)
class Note:
    """The notes on one topic, and their figures by name."""

    title: str
    markdown: str  # headings start at the second level, under the title
    plots: Mapping[str, Plot]

    def figure(self, name: str) -> Plot:
        """Return the figure `name`, such as "f1"."""
        return self.plots[name]


@cache
def note(topic: str) -> Note:
    """Return the notes on `topic`. Raise `KeyError` if there is no such topic."""
    title, path = TOPICS[topic], Path(__file__).with_name(f"{topic}.toml")
    page, root = tomllib.loads(path.read_text(encoding="utf-8")), SourceLocation(path.name)
    with OperationBudget(path.name):
        plots = {
            f"f{index + 1}": Figure(FigureSpec.model_validate(table), root / "figure" / index).evaluate_plot(
                {}, remove_float_error
            )
            for index, table in enumerate(page["figure"])
        }
        figures = {name: format_figure_reference(name, plot.alt) for name, plot in plots.items()}
        return Note(title, Template(page["text"], root / "text").render(figures), plots)
