"""Release 0.1.0 stored no problems for the papers of an assignment."""

from importlib import import_module
from types import SimpleNamespace

import pytest
from django.db import connection

from grading.models import AssignmentInstance, PrintedProblem, PrintRun
from tests.grading.printing.helpers import assert_has_paper, download_texts, reprint_run
from tests.grading.printing.test_reprints import NOTE, SOURCE, fix_key, print_exam, void_problem
from tests.historical_models import get_historical_apps
from tests.practice.authoring.samples import create_published_problem

migration = import_module("grading.migrations.0011_printed_paper_records")


def migrate_from_release_state():
    PrintedProblem.objects.all().delete()
    AssignmentInstance.objects.update(paper=None)
    PrintRun.objects.update(is_from_assignment=False, entries=[], versions={})
    migration.record_printed_papers(get_historical_apps(), SimpleNamespace(connection=connection))


def test_papers_of_an_assignment_keep_their_codes_and_are_linked(instructor, student):
    exam, run = print_exam(instructor, create_published_problem(instructor, SOURCE), "assignment")
    before = download_texts(instructor, run)
    migrate_from_release_state()
    assert reprint_run(instructor, run) == before
    assert_has_paper(exam, student, run.papers.get())


@pytest.mark.parametrize(("edit", "note"), [(fix_key, NOTE), (void_problem, "It is void")])
def test_a_paper_is_recorded_as_it_was_before_later_regrades(instructor, student, edit, note):
    problem = create_published_problem(instructor, SOURCE)
    exam, run = print_exam(instructor, problem, "assignment")
    original = download_texts(instructor, run)["papers"]
    edit(instructor, exam, problem)
    migrate_from_release_state()
    texts = reprint_run(instructor, run)
    assert texts["papers"] == original
    assert note in texts["key"]
