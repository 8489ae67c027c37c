"""Builds small problems by overriding fields of a valid one."""

import tomli_w

from bayes_engine import parse_problem

VALID_FIELDS = {
    "title": "A mean",
    "topic": "conjugate-updates",
    "level": 1,
    "answer": {"kind": "probability"},
    "question": "The prior is Beta(<<a>>, <<b>>), and <<x>> of <<n>> succeed. Find the mean.",
    "draw": {"a": "integer(2, 12)", "b": "integer(2, 12)", "n": "integer(8, 40)", "x": "integer(1, n - 1)"},
    "step": [
        {"name": "top", "ask": "Top?", "value": "a + x", "show": "$<<top>>$"},
        {"name": "mean", "ask": "Mean?", "value": "top / (a + b + n)", "show": "$<<mean>>$"},
    ],
    "mistake": [{"name": "ignores-prior", "replace": {"mean": "x / n"}, "feedback": "Use the prior."}],
}


def make_source(**changes):
    return tomli_w.dumps(
        {name: value for name, value in (VALID_FIELDS | changes).items() if value is not None}
    )


def make_problem(**changes):
    return parse_problem(make_source(**changes), "sample")


def make_steps(**values):
    return [
        {"name": name, "ask": "What?", "value": value, "show": f"<<{name}>>"}
        for name, value in values.items()
    ]


def make_calculation(answer, draw=None, mistake=None, question="Find it.", extra=None, **values):
    """Return a problem whose steps are the formulas in `values`."""
    fields = {"answer": answer, "draw": draw, "mistake": mistake, "question": question}
    return make_problem(**fields, step=make_steps(**values), **(extra or {}))


def make_multiple_problem(key='["one", "three"]', option_count=5, draw=None, **answer):
    """Return a select-all problem whose options "one", "two", … are shown in that order."""
    ids = ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"][:option_count]
    return make_problem(
        answer={"kind": "multiple", "shuffle": False} | answer,
        question="Which apply?",
        draw=draw or {"k": "integer(1, 3)"},
        step=make_steps(right=key),
        mistake=None,
        option=[{"id": id, "text": f"Claim {id}", "feedback": f"Not {id}."} for id in ids],
    )


BAYES_TABLE_FIELDS = {
    "title": "A Bayes table",
    "answer": {
        "kind": "table",
        "rows": "values",
        "row_heading": r"$\theta$",
        "columns": [
            {"heading": "Prior", "given": "prior"},
            {"heading": "Likelihood", "step": "likelihood"},
            {"heading": "Product", "step": "product"},
            {"heading": "Posterior", "step": "posterior"},
        ],
    },
    "question": "There are <<x>> successes in <<n>> trials. Complete the table.",
    "draw": {
        "values": "sort(sample(seq(0.2, 0.8, 0.1), 3))",
        "prior": "shares(3, 0.05)",
        "n": "integer(4, 10)",
        "x": "integer(1, n - 1)",
    },
    "step": make_steps(
        likelihood="dbinom(x, n, values)",
        product="prior * likelihood",
        evidence="sum(product)",
        posterior="product / evidence",
    ),
    "mistake": [
        {"name": "ignores-prior", "replace": {"product": "likelihood"}, "feedback": "Use the prior."},
        {"name": "not-normalised", "replace": {"posterior": "product"}, "feedback": "Divide by the total."},
    ],
}


def make_bayes_table_problem(**changes):
    """Return a table whose columns to fill in are the likelihood, the product and the posterior."""
    return make_problem(**BAYES_TABLE_FIELDS | changes)


def make_choice_problem(key, options, shuffle=True, draw=None):
    return make_problem(
        answer={"kind": "choice", "shuffle": shuffle},
        question="Which?",
        draw=draw or {"k": "integer(1, 3)"},
        step=make_steps(right=key),
        mistake=None,
        option=[{"id": id, "text": text, "feedback": f"Not {id}."} for id, text in options.items()],
    )
