"""The interface of a formula value that holds numbers in a structure, such as a distribution."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import Self


class DualText(str):
    """Text that is written as `latex` where it falls inside maths."""

    __slots__ = ("latex",)
    latex: str

    def __new__(cls, plain: str, latex: str) -> Self:
        text = super().__new__(cls, plain)
        text.latex = latex
        return text

    def __getnewargs__(self) -> tuple[str, str]:  # type: ignore[override]
        return str(self), self.latex


class Composite(ABC):
    """An immutable value that steps can round and that texts can show."""

    @abstractmethod
    def map_numbers(self, function: Callable[[float], float]) -> Composite:
        """Return the value with `function` applied to each of its numbers."""

    @abstractmethod
    def list_parts(self) -> Iterable[str | float]:
        """Return the texts and the unformatted numbers that show the value, in order."""
