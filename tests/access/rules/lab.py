from bayes_engine import bank
from bayes_engine.samplers import Settings
from jobs.testing import run_jobs
from practice.lab.contexts import get_target_context
from practice.lab.services import start_run
from tests.access.rule import ANYONE, STAFF_OF_STUDENT, STUDENT, Rule
from tests.grading.factories import get_problem_instance, make_assignment
from tests.practice.samples import issue_variant

RUN_DATA = {
    "algorithm": "hastings",
    "width": "1",
    "chains": "2",
    "iterations": "100",
    "burn_in": "0",
    "quantity": "beta",
}


def create_practice_variant(fixtures):
    return {"pk": issue_variant(fixtures.student.user, bank()["run-logistic"]).pk}


def create_graded_variant(fixtures):
    return {
        "pk": get_problem_instance(
            make_assignment(fixtures.course, problems=["run-logistic"]), fixtures.student
        ).variant_id
    }


def create_run(fixtures):
    run = start_run(
        fixtures.student.user, get_target_context("logistic"), Settings(iterations=100, burn_in=0)
    )
    run_jobs()
    return {"pk": run.pk}


RULES = {
    "practice:lab": Rule(ANYONE),
    "practice:lab-preset": Rule(ANYONE, lambda fixtures: {"slug": "timid-steps"}),
    "practice:lab-target": Rule(
        ANYONE,
        lambda fixtures: {"slug": "logistic"},
        data=lambda fixtures: RUN_DATA,
        query=lambda fixtures: {"run": create_run(fixtures)["pk"]},
        hides={"classmate": lambda fixtures: "draws.csv"},
    ),
    "practice:lab-draws": Rule(STUDENT, create_run),
    "practice:lab-problem": Rule(STUDENT, create_practice_variant, data=lambda fixtures: RUN_DATA),
    "practice:lab-data": Rule(STUDENT, create_practice_variant),
    "grading:lab-problem": Rule(
        STUDENT | STAFF_OF_STUDENT, create_graded_variant, data=lambda fixtures: RUN_DATA
    ),
    "grading:lab-data": Rule(STUDENT | STAFF_OF_STUDENT, create_graded_variant),
}
