"""Problems with parts, tables, select-all and distributions, graded from the exported files."""

from html import unescape
from itertools import groupby
from xml.etree.ElementTree import fromstring

import pytest
from scipy import stats

from bayes_engine import Problem, parse_problem
from bayes_engine.documents import to_lms_html
from bayes_engine.problem_sets import ProblemSet, SetEntry
from exports.lms.moodle import export_moodle
from exports.lms.qti import export_qti
from exports.lms.question_groups import ExportError
from tests.bayes_engine.factories import make_bayes_table_problem, make_multiple_problem
from tests.exports.lms.canvas_reader import get_item_text, grade_item, list_canvas_entries, parse_blanks
from tests.exports.lms.moodle_reader import list_moodle_entries, parse_cloze
from tests.exports.lms.test_qti import open_package
from tests.exports.samples import STUDY_GIVEN, get_problem, make_one_step_problem
from tests.fixed_questions import TWO_PART_SOURCE
from tests.parts import STUDY_PARAMS, STUDY_SOURCE, parse_study

# The posterior of "own-study" with STUDY_GIVEN is Beta(17, 10).
INTERVAL = [f"{end:.3f}" for end in stats.beta(17, 10).ppf([0.05, 0.95])]
PREDICTIVE = [f"{chance:.3f}" for chance in stats.betabinom(2, 17, 10).pmf([0, 1, 2])]


@pytest.fixture
def export_given(monkeypatch):
    """A function that exports the variant of `problem` with `params`."""

    def export_variant(export_format, problem, params=None, **entry_fields):
        monkeypatch.setattr(Problem, "draw", lambda self, **_: self.given(**params or {}))
        problem_set = ProblemSet(title="A", problems=(SetEntry(pool=("one",), **entry_fields),))
        return export_format(problem_set, {"one": problem}, 1)

    return export_variant


def read_cloze(export):
    [question] = fromstring(export.data).findall("question[@type='cloze']")
    return parse_cloze(question)


def read_item(export):
    [item] = open_package(export)[1].findall(".//{*}item")
    return item


def join_notes(export):
    return "\n".join(map(str, export.notes))


def test_moodle_weights_each_part_by_its_points(export_given):
    cloze = read_cloze(export_given(export_moodle, get_problem("own-study"), STUDY_GIVEN))
    right = [["Beta(", 17, 10, 0], ["0.630"], INTERVAL, PREDICTIVE, [["A.", "C."]]]
    wrong = [["Gamma(", 14, 24, 0], ["0.640"], [0, 1], [1, 1, 1], [["B."]]]
    assert cloze.grade_answer(*(entry for entries in right for entry in entries)) == 1
    for index, points in enumerate([2, 1, 2, 3, 1]):
        answers = [*wrong[:index], right[index], *wrong[index + 1 :]]
        entries = [entry for entries in answers for entry in entries]
        assert cloze.grade_answer(*entries) == pytest.approx(points / 9, abs=1e-6)
    assert cloze.text.count("The prior for") == 1
    assert cloze.text.index("Comment on the influence") < cloze.text.index("is not marked")


def test_moodle_names_the_mistake_in_each_kind_of_gap(export_given):
    gaps = read_cloze(export_given(export_moodle, get_problem("own-study"), STUDY_GIVEN)).gaps
    assert gaps[2].find_match(24).feedback == "Add only the failures to b."
    assert gaps[4].find_match("0.640").feedback == "That is the mode."
    assert gaps[-1].find_match("D.").feedback == "It has a mode."


def test_cloze_syntax_in_an_option_reaches_the_student_unchanged(export_given):
    problem = get_problem("own-study")
    gap = read_cloze(export_given(export_moodle, problem, STUDY_GIVEN)).gaps[-1]

    def render_html(markdown):
        return unescape(to_lms_html(markdown, str).removeprefix("<p>").removesuffix("</p>"))

    options = problem.given(**STUDY_GIVEN).parts[4].options
    assert [unescape(item.answer) for item in gap.alternatives] == [
        f"{option.letter}. {render_html(option.text)}" for option in options
    ]
    assert unescape(gap.alternatives[1].feedback) == r"Not } or ~, nor \(\frac{1}{2}\)."


def test_input_syntax_in_a_scenario_makes_no_input(export_given):
    problem = parse_study(
        STUDY_SOURCE.replace("The prior is", "{1:NUMERICAL:=3} {#1} [blank_1] The prior is")
    )
    cloze = read_cloze(export_given(export_moodle, problem, STUDY_PARAMS))
    assert (cloze.grade_answer(0.6, 1.5, "A."), cloze.grade_answer(0.6, 1.5, "B.")) == (1, 0.75)
    assert "{#1}" not in cloze.text
    assert grade_item(read_item(export_given(export_qti, problem, STUDY_PARAMS)), ".6", "1.50", "a") == 1


def test_a_distributions_inputs_look_the_same_for_every_family(export_given):
    clozes, texts = [], set()
    for key, entries, text in [
        ("Poisson(n)", ["Poisson(", 7, 0, 0], "poisson(7)"),
        ("Exponential(n)", ["Gamma(", 1, 7, 0], "Gamma(1,7)"),
        ("StudentT(n, 12345, 1 / 3)", ["StudentT(", 7, 12345, 0.333], "StudentT(7, 12345, 0.333)"),
    ]:
        problem = make_one_step_problem(key, answer='kind = "distribution"')
        clozes.append(cloze := read_cloze(export_given(export_moodle, problem, {"n": 7})))
        assert (cloze.grade_answer(*entries), cloze.grade_answer("Beta(", 0, 0, 0)) == (1, 0)
        item = read_item(export_given(export_qti, problem, {"n": 7}))
        assert (grade_item(item, text), grade_item(item, text.replace("7", "8"))) == (1, 0)
        texts.add(get_item_text(item))
    assert len(texts) == len({cloze.text for cloze in clozes}) == 1
    assert len({tuple(item.answer for item in cloze.gaps[0].alternatives) for cloze in clozes}) == 1
    box_widths = {
        max(len(answer[0]) for answer in gap.list_numerical_answers())
        for cloze in clozes
        for gap in cloze.gaps[1:]
    }
    assert len(box_widths) == 1


@pytest.mark.parametrize(
    ("letters", "moodle_score", "canvas_score"),
    [("A, C", 1, 1), ("A", 0.5, 0.5), ("A, B, C", 2 / 3, 0.5), ("A, B, C, D, E", 0, 0)],
)
def test_a_select_all_is_graded_by_each_platforms_rule(export_given, letters, moodle_score, canvas_score):
    moodle, canvas = (export_given(export, make_multiple_problem()) for export in (export_moodle, export_qti))
    selected = [f"{letter}." for letter in letters.split(", ")]
    assert read_cloze(moodle).grade_answer(selected) == pytest.approx(moodle_score, abs=1e-6)
    assert grade_item(read_item(canvas), letters) == canvas_score
    assert all("own rule gives the part credit" in join_notes(export) for export in (moodle, canvas))


def test_a_table_has_an_input_in_each_blank_cell(export_given):
    params = {"values": [0.2, 0.5, 0.7], "prior": [0.25, 0.35, 0.4], "n": 6, "x": 4}
    likelihoods = stats.binom.pmf(4, 6, params["values"])
    products = likelihoods * params["prior"]
    cells = [
        f"{cell:.3g}"
        for row in zip(likelihoods, products, products / products.sum(), strict=True)
        for cell in row
    ]
    cloze = read_cloze(export_given(export_moodle, make_bayes_table_problem(), params))
    item = read_item(export_given(export_qti, make_bayes_table_problem(), params))
    assert cloze.text.count("{#}</td>") == get_item_text(item).count("]</td>") == 9
    assert cloze.grade_answer(*cells) == grade_item(item, *cells) == 1
    cells[0] = "0.9"
    assert [cloze.grade_answer(*cells), grade_item(item, *cells)] == pytest.approx([8 / 9] * 2, abs=1e-6)


def test_canvas_keeps_all_parts_in_one_question(export_given):
    item = read_item(export_given(export_qti, get_problem("own-study"), STUDY_GIVEN))
    assert grade_item(item, "Beta(17, 10)", "0.63", *INTERVAL, *PREDICTIVE, "a,c") == 1
    assert grade_item(item, "Beta(17, 24)", "0.640", *INTERVAL, *PREDICTIVE, "A") == 5 / 8


@pytest.mark.parametrize("value", ["n / 7", "-n / 7", "0.9996", "-0.9996", "n * 1234.5", "n / 7e6"])
def test_a_canvas_blank_accepts_exactly_the_right_entries_of_the_precision_asked_for(export_given, value):
    problem = parse_study(STUDY_SOURCE.replace('"mean / failure"', f'"{value} + 0 * mean"'))
    part = problem.given(**STUDY_PARAMS).parts[1]
    accepted = parse_blanks(read_item(export_given(export_qti, problem, STUDY_PARAMS)))[1]
    assert {part.mark(entry.replace(",", "")).outcome for entry in accepted} == {"right"}
    nearby = {float(f"{part.key * (1 + step / 5000):.3g}") for step in range(-200, 200)}
    right_values = {number for number in nearby if part.mark(repr(number)).outcome == "right"}
    assert {float(f"{part.key:.3g}")} < right_values <= {float(entry.replace(",", "")) for entry in accepted}


def test_canvas_leaves_out_a_blank_with_too_many_right_entries(export_given):
    problem = parse_study(STUDY_SOURCE.replace('"number" }', '"number", decimals = 4, tolerance = 0.1 }'))
    with pytest.raises(ExportError, match="Left out: Canvas compares blanks as text"):
        export_given(export_qti, problem, STUDY_PARAMS)


@pytest.mark.parametrize("export_format", [export_moodle, export_qti])
def test_what_the_platform_cannot_carry_is_reported(export_given, export_format):
    notes = join_notes(export_given(export_format, get_problem("own-study"), STUDY_GIVEN))
    for expected in (
        "own-study: Follow-through is lost",
        "own-study: Part (f): Left out: it is answered on paper",
        "Part (d): Follow-through between columns is lost",
        "working at three figures",
        "imported with 27 marks" if export_format is export_moodle else "(a) 1/8, (b) 1/8, (c) 2/8, (d) 3/8",
    ):
        assert expected in notes


def test_a_fixed_question_is_reported_as_such_and_its_notes_stay_together():
    problems = {"fixed": parse_problem(TWO_PART_SOURCE, "fixed"), "study": parse_study()}
    export = export_moodle(ProblemSet(title="A", problems=tuple(problems)), problems, 3)
    assert str(export.notes[0]) == "fixed: It is a fixed question, the same for every student."
    assert [slug for slug, _ in groupby(note.problem for note in export.notes)] == [
        "fixed",
        "coin-study",
        "All problems",
    ]


def test_grading_the_working_exports_the_step_parts(export_given):
    problem = parse_study()
    variant = problem.grade_working().given(**STUDY_PARAMS)
    assert [part.key for part in variant.parts] == pytest.approx([30, 0.6, 0.4, 1.5, "yes"])
    moodle, canvas = (
        export_given(export, problem, STUDY_PARAMS, grade_working=True)
        for export in (export_moodle, export_qti)
    )
    assert read_cloze(moodle).grade_answer(*list_moodle_entries(variant)) == 1
    assert grade_item(read_item(canvas), *list_canvas_entries(variant)) == 1
