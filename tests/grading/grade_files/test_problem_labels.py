import pytest

from grading.grade_files.problem_labels import parse_problem_label


@pytest.mark.parametrize(
    "heading",
    [
        *("2b", "2B", "2(b)", "2 (b)", "2b)", "2.b", "2-b", "Q2 b", "Q2b", "q2_b", "Question 2 part b"),
        *("Problem 2(b)", "2b (3 pts)", "Q2 b [3]", "2(b) /3", "2b score", "2.2: Mean (3.0 pts)"),
    ],
)
def test_a_part_is_named_in_many_ways(heading):
    assert parse_problem_label(heading) == (2, 1)


@pytest.mark.parametrize("heading", ["2", "Q2", "Problem 2", "Q2 (out of 4)", "Q2 mark", "2: Mean (4.0 pts)"])
def test_a_number_alone_names_the_whole_problem(heading):
    assert parse_problem_label(heading) == (2, None)


@pytest.mark.parametrize("heading", ["(b)", "b)", "Part b", "Part (b) (3 pts)"])
def test_a_letter_alone_names_a_part_of_any_problem(heading):
    assert parse_problem_label(heading) == (None, 1)


@pytest.mark.parametrize(
    "heading",
    ["", "Mark", "Quiz 2", "2027", "2nd marker", "2b comments", "2b - Max Points", "Parts", "Party"],
)
def test_other_headings_are_not_labels(heading):
    assert parse_problem_label(heading) is None
