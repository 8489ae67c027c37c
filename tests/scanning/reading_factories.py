"""Readings of answers and of student IDs, made without an image."""

from exports.pdf.page_layout import (
    ID_CELL_COUNT,
)
from scanning.readings import (
    CHARACTERS,
    Candidate,
    FieldReading,
    PageReading,
)


def build_reading(texts, probability=0.99):
    """`texts` has, by part number, the text of its one field or a list with that of each field."""
    return PageReading(
        answers={
            number: [
                FieldReading((Candidate(field, probability),))
                for field in ([text] if isinstance(text, str) else text)
            ]
            for number, text in texts.items()
        }
    )


def build_id_probabilities(text, probability=0.99):
    """Return the reading of ID cells that hold `text`, from the left."""
    remainder = (1 - probability) / (len(CHARACTERS) - 1)
    return tuple(
        tuple(probability if option == character else remainder for option in CHARACTERS)
        for character in text.ljust(ID_CELL_COUNT)
    )
