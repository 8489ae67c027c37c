"""The answers to a part that follow from the named mistakes in earlier parts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from bayes_engine import Variant


@dataclass(frozen=True)
class CarriedAnswer:
    """`variant` is a later part, recomputed from the answer that `mistake` gives in `earlier_part`."""

    earlier_part: Variant
    mistake: str
    variant: Variant


def iter_carried_answers(part: Variant, parts: Sequence[Variant]) -> Iterator[CarriedAnswer]:
    """Yield each other key that follow-through accepts for `part`, which is one of `parts`."""
    earlier_names = {problem.name for problem in part.problem.earlier_parts}
    for earlier_part in parts:
        if earlier_part.name not in earlier_names:
            continue
        for mistake, value in earlier_part.mistakes.items():
            listed = [part]
            # The student may continue from the rounded answer, or from the mistake's intermediate values.
            for carried in part.list_carried_variants({earlier_part.name: earlier_part.format_entry(value)}):
                entry = carried.format_entry(carried.key)
                if entry and all(variant.mark(entry).outcome != "right" for variant in listed):
                    listed.append(carried)
                    yield CarriedAnswer(earlier_part, mistake, carried)
