"""The short form of `./run bench faults`."""

import pytest

from benchmarks.faults import run_failure_scenario
from benchmarks.load.deployment import DATABASES
from tests.live.services import NotInstalledError


@pytest.mark.slow
@pytest.mark.parametrize("database", DATABASES)
def test_no_acknowledged_answer_is_lost_and_every_job_ends_through_kills_and_outages(database):
    try:
        assert run_failure_scenario(database, student_count=20, kill_count=2)
    except NotInstalledError as error:
        pytest.skip(str(error))


def test_a_normal_site_has_no_reference_view(client, db):
    assert client.post("/lab/graded/bare/").status_code == 404
