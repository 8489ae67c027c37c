"""The key, accepted ranges and mistakes of one variant, and the verdict on an answer."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, Literal

from bayes_engine.answers import Reading
from bayes_engine.expressions.expression import Expression
from bayes_engine.families import Distribution
from bayes_engine.precision import Precision

type Key = float | int | tuple[float, ...] | tuple[str, ...] | str | Distribution | Expression | None
type Outcome = Literal["right", "wrong", "unreadable"]

# In units of the last digit asked for: the distance from a mistake's value within which it is recognised,
# and the distance from the accepted range within which an answer is a near miss.
MISTAKE_TOLERANCE_UNITS = 2
NEAR_MISS_UNITS = 5


def get_key_numbers(key: Key) -> tuple[float, ...]:
    """Return the numbers in `key`: one, an interval's ends, a table's cells, or none if it is not numeric."""
    if isinstance(key, (float, int)):
        return (key,)
    if isinstance(key, tuple):
        return tuple([item for item in key if not isinstance(item, str)])
    if isinstance(key, Distribution):
        return key.components
    return key.numbers if isinstance(key, Expression) else ()


def get_key_options(key: Key) -> tuple[str, ...]:
    """Return the option ids in `key`, the key or a mistake's value of a problem with options."""
    return tuple(item for item in (key if isinstance(key, tuple) else (key,)) if isinstance(item, str))


def _serialize_key(key: Key) -> Any:
    return key.to_json() if isinstance(key, Distribution | Expression) else key


@dataclass(frozen=True)
class AcceptedRange:
    """The accepted values of one number. Each bound is inclusive, and means its decimal `repr`."""

    low: float
    high: float

    @property
    def exact_bounds(self) -> tuple[Fraction, Fraction]:
        return Fraction(repr(self.low)), Fraction(repr(self.high))

    def contains(self, exact: Fraction) -> bool:
        """Return whether `exact` lies in the range, without floating-point error at the bounds."""
        nearest = float(exact)
        if nearest not in (self.low, self.high):
            return self.low < nearest < self.high
        low, high = self.exact_bounds
        return low <= exact <= high

    def measure_distance(self, number: float) -> float:
        """Return how far `number` lies outside the range, or 0 if it is inside."""
        return max(self.low - number, number - self.high, 0.0)


@dataclass(frozen=True)
class Verdict:
    """The result of marking one answer. `message` is Markdown, and `mistake` names a recognised mistake."""

    outcome: Outcome
    message: str
    mistake: str | None = None
    reading: Reading | None = None
    # The fraction of the points that a "wrong" answer earns, such as a table with one wrong cell.
    partial_credit: float = 0.0
    # The credit depends on the student's own earlier answers.
    is_follow_through: bool = False
    # The method is right, but intermediate values were rounded to three significant figures.
    is_rounding_error: bool = False

    @property
    def score(self) -> float:
        """The fraction of the points earned, from 0 to 1."""
        return 1.0 if self.outcome == "right" else self.partial_credit


@dataclass(frozen=True)
class MarkingScheme:
    """Everything that a mark depends on. An issued variant stores it, so an upgrade cannot change it."""

    kind: str
    precision: Precision
    key: Key
    accepted_ranges: tuple[AcceptedRange, ...] = ()
    mistakes: Mapping[str, Key] = field(default_factory=dict)
    # The value of the problem's `answer.tolerance`, or 0 if it has none.
    tolerance: float = 0.0
    # For a problem with parts, the scheme of each.
    parts: tuple[MarkingScheme, ...] = ()
    # Rounding every operation to four figures gives an answer outside the accepted ranges.
    needs_full_precision: bool = False

    def is_accepted(self, reading: Reading) -> bool:
        """Return whether each number of the numeric answer `reading` is in its accepted range."""
        pairs = zip(self.accepted_ranges, reading.exact, strict=True)
        return all(accepted.contains(number) for accepted, number in pairs)

    def to_json(self) -> dict[str, Any]:
        """Return the stored form. Its keys are in databases and print manifests, so they must not change."""
        return {
            "kind": self.kind,
            "precision": [self.precision.digits, self.precision.in_decimals],
            "key": _serialize_key(self.key),
            "bands": [[accepted.low, accepted.high] for accepted in self.accepted_ranges],
            # Pairs, because PostgreSQL does not keep the order of an object's fields.
            "mistakes": [(name, _serialize_key(value)) for name, value in self.mistakes.items()],
            "tolerance": self.tolerance,
            **({"parts": [part.to_json() for part in self.parts]} if self.parts else {}),
            **({"needs_full_precision": True} if self.needs_full_precision else {}),
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> MarkingScheme:
        """Rebuild a scheme from the result of `to_json`."""

        def parse_key(plain: Any) -> Key:
            if isinstance(plain, dict):
                return (Distribution if "family" in plain else Expression).from_json(plain)
            return tuple(plain) if isinstance(plain, list) else plain

        return cls(
            stored["kind"],
            Precision(*stored["precision"]),
            parse_key(stored["key"]),
            tuple(AcceptedRange(float(low), float(high)) for low, high in stored["bands"]),
            {name: parse_key(value) for name, value in stored["mistakes"]},
            stored["tolerance"],
            parts=tuple(map(cls.from_json, stored.get("parts", ()))),
            needs_full_precision=stored.get("needs_full_precision", False),
        )
