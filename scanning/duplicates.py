"""Tells a second scan of a sheet from another sheet with the same QR code."""

from scanning.readings import Candidate, PageReading

# A reading with at least this probability is evidence of what is written.
CONFIDENT_PROBABILITY = 0.9


def have_conflicting_readings(first: PageReading, second: PageReading) -> bool:
    """Return whether two scans of one page number seem to show different sheets."""
    return any(
        _are_conflicting(one.candidates[0], other.candidates[0])
        for number, fields in first.answers.items()
        for one, other in zip(fields, second.answers.get(number, ()), strict=False)
    )


def _are_conflicting(one: Candidate, other: Candidate) -> bool:
    confident = [candidate for candidate in (one, other) if candidate.probability >= CONFIDENT_PROBABILITY]
    is_blank = any(not candidate.text for candidate in confident)
    return one.text != other.text and (len(confident) == 2 or is_blank)
