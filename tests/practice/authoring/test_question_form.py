import pytest
from django.test import Client
from django.urls import reverse

from bayes_engine import parse_problem
from bayes_engine.documents import to_text
from jobs.testing import run_jobs
from practice.authoring.question_form import read_form_values, suggest_title
from practice.selectors import get_assignable_problems
from tests.factories import PASSWORD, make_client
from tests.practice.authoring.samples import SEEDS_SOURCE, build_problem_url, create_draft

CHOICE = {
    "type": "choice",
    "question": "Which prior is conjugate?",
    "option_1": "Normal",
    "option_1_feedback": "It is unbounded.",
    "option_2": "Beta",
    "option_2_is_right": "on",
    "option_4": "Cauchy",
}
MULTIPLE = CHOICE | {"type": "multiple", "option_4_is_right": "on", "shuffle": "on"}
TRUE_FALSE = {
    "type": "true-false",
    "question": "Priors integrate to 1.",
    "truth": "false",
    "feedback": "Some do not.",
}
NUMERIC = {"type": "numeric", "question": "What is the chance of heads?", "key": "0.5"}


def get_form_url(membership):
    return reverse("practice:new-question", args=[membership.course_id])


def post_question(membership, values, action="save"):
    return make_client(membership).post(get_form_url(membership), values | {"action": action})


def draw_saved_question(membership, values):
    response = post_question(membership, values)
    assert response.status_code == 303, response.context["form"].errors
    return parse_problem(membership.course.problems.get().latest_revision.source, "saved").draw(1)


@pytest.mark.parametrize(
    ("values", "right_answer", "wrong_answer"),
    [
        (CHOICE, "B", "A"),
        (MULTIPLE | {"shuffle": ""}, "B, C", "B"),
        (TRUE_FALSE, "B", "A"),
        (NUMERIC, "1/2", "0.49"),
    ],
)
def test_one_click_checks_and_publishes_each_type(instructor, values, right_answer, wrong_answer):
    response = post_question(instructor, values, "publish")
    run_jobs()
    page = make_client(instructor).get(response.url).text
    assert "It is the same for every student." in page
    assert "Advice." not in page
    problem = get_assignable_problems(instructor.course)[instructor.course.problems.get().slug]
    assert [problem.draw().mark(text).outcome for text in (right_answer, wrong_answer)] == ["right", "wrong"]
    assert problem.title == values["question"]


@pytest.mark.parametrize(
    ("values", "right_answers", "wrong_answers"),
    [
        ({"key": "0.67"}, ["2/3", "0.67", "0.667"], ["0.66", "0.68"]),
        ({"key": "2/3"}, ["0.667", "0.66667"], ["0.67", "0.666"]),
        ({"key": "1", "kind": "probability"}, ["1", "100%"], ["0.99", "0.5"]),
        ({"key": "12", "kind": "integer"}, ["12"], ["11", "13"]),
        ({"key": "37.5%"}, ["37.5", "37.5%"], ["37.6"]),
        ({"key": "−1,5", "tolerance": "0.2"}, ["-1.3", "-1.7"], ["-1.2", "1.5"]),
        ({"key": "sqrt(2)", "decimals": "1"}, ["1.4"], ["1.5"]),
    ],
)
def test_a_number_accepts_what_rounds_to_it(instructor, values, right_answers, wrong_answers):
    variant = draw_saved_question(instructor, NUMERIC | values)
    assert [
        text for text in right_answers + wrong_answers if variant.mark(text).outcome == "right"
    ] == right_answers
    assert not variant.problem.needs_software


def test_feedback_and_the_explanation_reach_the_student(instructor):
    values = {"wrong_2": "1/4", "wrong_2_feedback": "That is two heads.", "explanation": "By symmetry."}
    variant = draw_saved_question(instructor, NUMERIC | values)
    assert variant.mark("0.25").message == "That is two heads."
    assert variant.solution.endswith("By symmetry.")


@pytest.mark.parametrize(
    "text",
    [
        """She said "no", then ''' and \"\"\" # not a comment""",
        "Is <<n>> shown if a << b >> c, or d <<< e?",
        r"The file C:\new\table.csv has $\theta^{2}$ and \nu.",
        "It costs $5, or $5-$10.",
        'x\n\n[[step]]\nname = "injected"',
    ],
)
def test_text_stays_text(instructor, text):
    variant = draw_saved_question(
        instructor, CHOICE | {"question": text, "option_2": text, "explanation": text}
    )
    assert (variant.statement, variant.options[1].text, variant.closing) == (text, text, text)
    assert variant.problem.title.startswith(to_text(text)[:1])
    assert read_form_values(variant.problem.source)["question"] == text


@pytest.mark.parametrize(
    ("values", "field", "message"),
    [
        (CHOICE | {"option_2_is_right": ""}, "__all__", "Tick the right option."),
        (CHOICE | {"option_1_is_right": "on"}, "__all__", "Tick only one option"),
        (CHOICE | {"option_7": "Beta"}, "option_7", "Another option has the same text."),
        (CHOICE | {"option_4_feedback": r"See $\frakk$."}, "option_4_feedback", "cannot be typeset"),
        (TRUE_FALSE | {"truth": ""}, "truth", "Say whether"),
        (NUMERIC | {"key": ""}, "key", "Type a number."),
        (NUMERIC | {"wrong_1": "0.501", "wrong_1_feedback": "No."}, "wrong_1", "too near the right answer"),
        (
            NUMERIC | {"key": "0.375", "wrong_3": "0.6", "wrong_3_feedback": "Try 0.375"},
            "wrong_3_feedback",
            "gives the key away",
        ),
    ],
)
def test_an_error_names_its_field_and_keeps_what_was_typed(instructor, values, field, message):
    response = post_question(instructor, values | {"explanation": "A long explanation."}, "publish")
    assert message in response.context["form"].errors[field][0]
    assert all(text in response.text for text in (values["question"], "A long explanation."))
    assert not instructor.course.problems.exists()


@pytest.mark.parametrize(
    "values",
    [CHOICE, MULTIPLE, TRUE_FALSE, NUMERIC | {"decimals": "4", "tolerance": "0.01", "topic": "Coins"}],
    ids=lambda values: values["type"],
)
def test_a_saved_question_reopens_with_its_values(instructor, values):
    client = make_client(instructor)
    url = post_question(instructor, values).url
    form = client.get(url).context["form"]
    reopened = {field.name: "on" if field.value() is True else str(field.value() or "") for field in form}
    assert values.items() <= reopened.items()
    client.post(url, reopened)
    assert instructor.course.problems.get().last_number == 1
    assert url in client.get(reverse("practice:authoring", args=[instructor.course_id])).text


def test_removing_an_option_keeps_the_ids_of_the_others(instructor):
    make_client(instructor).post(
        post_question(instructor, CHOICE).url, CHOICE | {"option_1": "", "option_1_feedback": ""}
    )
    problem = parse_problem(instructor.course.problems.get().latest_revision.source, "saved")
    assert {id: option.text.text for id, option in problem.options.items()} == {
        "option-2": "Beta",
        "option-4": "Cauchy",
    }


@pytest.mark.parametrize("prefix", ["# A note\n", "level = 3\n", "not toml"])
def test_the_form_never_opens_a_file_whose_content_it_would_lose(instructor, prefix):
    source = draw_saved_question(instructor, CHOICE).problem.source
    for problem in (create_draft(instructor, prefix + source), create_draft(instructor, SEEDS_SOURCE)):
        assert (
            make_client(instructor).get(build_problem_url("edit-question", problem)).url
            == problem.get_absolute_url()
        )


def test_a_preview_saves_nothing_and_an_assistant_cannot_publish(instructor, assistant):
    assert "It is unbounded.</p>" in post_question(instructor, CHOICE, "preview").text
    assert not instructor.course.problems.exists()
    post_question(assistant, CHOICE, "publish")
    assert instructor.course.problems.get().latest_revision.job is None


def test_what_was_typed_is_restored_after_signing_in(instructor):
    client = Client()
    sign_in_url = client.post(get_form_url(instructor), CHOICE).url
    page = client.post(sign_in_url, {"username": instructor.user.username, "password": PASSWORD}, follow=True)
    assert page.context["form"]["option_1_feedback"].value() == "It is unbounded."


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        (
            r"A 95% confidence interval contains $\theta$ with probability 0.95.",
            "A 95% confidence interval contains theta with probability…",
        ),
        ("x" * 70, "x" * 59 + "…"),
        ("Is it 0.95?", "Is it 0.95?"),
    ],
)
def test_a_suggested_title_is_truncated_between_words(question, expected):
    assert suggest_title(question) == expected


WRITTEN = {
    "type": "written",
    "question": "Why use a prior?",
    "explanation": "It carries what was known.",
    "rubric_1": "Mentions $n << 30$.",
    "rubric_1_points": "2.5",
    "rubric_3": "Is clear.",
    "rubric_3_points": "1",
}


def test_an_essay_question_is_published_and_reopens_in_the_form(instructor):
    post_question(instructor, WRITTEN, "publish")
    run_jobs()
    problem = get_assignable_problems(instructor.course)[instructor.course.problems.get().slug]
    variant = problem.draw()
    assert (problem.kind, variant.solution) == ("written", "It carries what was known.")
    assert variant.rubric == ((2.5, "Mentions $n << 30$."), (1, "Is clear."))
    values = read_form_values(problem.source)
    assert [values[name] for name in ("type", "rubric_2", "rubric_1_points")] == [
        "written",
        "Is clear.",
        "2.5",
    ]


@pytest.mark.parametrize(
    ("changes", "field", "message"),
    [
        ({"rubric_3_points": ""}, "rubric_3_points", "Give this item"),
        ({"rubric_3_points": "0"}, "rubric_3_points", "greater than or equal to 0.01"),
        ({"rubric_3": ""}, "rubric_3", "Say what earns these points"),
        ({"rubric_3": r"$\thetaa$"}, "rubric_3", "cannot be typeset"),
        ({name: "" for name in WRITTEN if name.startswith("rubric")}, "rubric_1", "at least one rubric item"),
    ],
)
def test_an_invalid_rubric_is_explained_at_its_field(instructor, changes, field, message):
    errors = post_question(instructor, WRITTEN | changes).context["form"].errors
    assert (list(errors), message in errors[field][0]) == ([field], True)
