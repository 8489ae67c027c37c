import pytest

from scanning.identities import find_proposed_index, group_pages, rank_students, read_student_id
from tests.scanning.reading_factories import build_id_probabilities

ROSTER = ["20240017", "20240018", "AB-4471", "000912", "5531", "123456789012345", "", "s7730021"]


def find_proposal(*texts, roster=ROSTER):
    ranking = rank_students([build_id_probabilities(text) for text in texts], roster)
    return None if (index := find_proposed_index(ranking)) is None else roster[index]


def list_groups(*pages):
    numbers, texts = zip(*pages, strict=True)
    return [group.indexes for group in group_pages(numbers, list(map(build_id_probabilities, texts)), ROSTER)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("20240017", "20240017"),
        ("    20240018", "20240018"),
        ("  20240018", "20240018"),
        ("2024?018", "20240018"),
        ("??-4471", "AB-4471"),
        ("?84471", "AB-4471"),
        ("4471", "AB-4471"),
        ("912", "000912"),
        ("005531", "5531"),
        ("123456789012", "123456789012345"),
        ("456789012345", "123456789012345"),
        ("57730021", "s7730021"),
        ("2024001?", None),
        ("20240019", None),
        ("7730029", None),
        ("88816", None),
        ("", None),
    ],
)
def test_an_id_is_matched_however_it_is_written(text, expected):
    assert find_proposal(text) == expected


def test_other_pages_outweigh_a_misread_or_blank_one():
    assert find_proposal("20240018", "20240017", "20240017", "") == "20240017"
    assert find_proposal(*["20240019"] * 6) is None


@pytest.mark.parametrize("roster", [[], [""], ["1234"], ["-"]])
def test_a_tiny_roster_does_not_force_a_match(roster):
    assert find_proposal("987654", roster=roster) is None


def test_the_id_is_read_without_blanks():
    assert read_student_id(build_id_probabilities("  ?0-17")) == "?0-17"
    assert read_student_id(()) == ""


def test_photocopies_are_grouped_by_id_and_never_by_position():
    pages = [(1, "20240017"), (2, "20240018"), (1, "20240018"), (2, ""), (2, "20240017"), (1, "")]
    assert list_groups(*pages) == [[0, 4], [1, 2], [3], [5]]


def test_a_version_that_exists_once_is_one_group_unless_its_ids_conflict():
    assert list_groups((2, ""), (1, "5531"), (3, "55?")) == [[0, 1, 2]]
    assert list_groups((1, "20240017"), (2, "20240018")) == [[0], [1]]


def test_a_group_has_each_page_number_once_and_any_number_of_spare_sheets():
    assert list_groups((1, "5531"), (2, "5531"), (1, "5531"), (2, "5531")) == [[0, 1], [2, 3]]
    assert list_groups((None, "5531"), (None, "912"), (None, "5531")) == [[0, 2], [1]]
