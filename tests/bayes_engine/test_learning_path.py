from graphlib import TopologicalSorter

from bayes_engine import TOPICS, bank
from bayes_engine.learning_path import load_learning_path

PATH = load_learning_path()


def test_the_path_has_every_problem_of_the_bank_under_its_topic():
    assert {slug: entry.topic for slug, entry in PATH.items()} == {
        slug: problem.topic for slug, problem in bank().items()
    }


def test_the_topics_are_in_teaching_order():
    assert list(dict.fromkeys(entry.topic for entry in PATH.values())) == list(TOPICS)


def test_each_prerequisite_is_earlier_so_there_is_no_cycle():
    graph = {slug: entry.prerequisites for slug, entry in PATH.items()}
    assert sorted(TopologicalSorter(graph).static_order()) == sorted(PATH)
    assert [
        (slug, other) for slug in graph for other in graph[slug] if PATH[other].index >= PATH[slug].index
    ] == []


def test_no_prerequisite_is_a_paper_task():
    prerequisites = {slug for entry in PATH.values() for slug in entry.prerequisites} & bank().keys()
    assert [slug for slug in prerequisites if bank()[slug].answer_type.is_manually_graded] == []
