"""What the `print` command leaves when it does not finish."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from exports.pdf.staging import stage_output
from tests.live.site import has_exited, wait_until


def test_a_failed_run_leaves_nothing_and_a_finished_one_leaves_only_its_files(tmp_path):
    with suppress(KeyboardInterrupt), stage_output(tmp_path) as directory:
        (directory / "solutions.pdf").write_text("first")
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == []
    with stage_output(tmp_path) as directory:
        assert directory.stat().st_mode & 0o777 == 0o700
        (directory / "solutions.pdf").write_text("second")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"solutions.pdf": "second"}


def test_a_second_run_into_the_same_directory_is_refused_and_harms_nothing(tmp_path):
    with stage_output(tmp_path) as directory:
        (directory / "paper.pdf").touch()
        with pytest.raises(FileExistsError, match="another print run"), stage_output(tmp_path):
            pass
    assert [path.name for path in tmp_path.iterdir()] == ["paper.pdf"]


@pytest.mark.slow
def test_a_killed_command_leaves_no_solutions_and_no_process(tmp_path):
    (tmp_path / "exam.toml").write_text('title = "Exam"\nproblems = ["beta-mean"]')
    output_directory = tmp_path / "out"
    arguments = ["print", tmp_path / "exam.toml", "--versions", "2000", "--out", output_directory]
    environment = {**os.environ, "BAYES_PRACTICE_DATA": str(tmp_path / "data")}
    with subprocess.Popen([sys.executable, "-m", "bayes_practice", *arguments], env=environment) as command:
        try:
            wait_until(lambda: any(output_directory.rglob("*-solutions.pdf")), "a solutions file")
            child_pids = list(
                map(int, Path(f"/proc/{command.pid}/task/{command.pid}/children").read_text().split())
            )
        finally:
            command.kill()
    try:
        wait_until(lambda: all(map(has_exited, child_pids)), "the end of the child processes")
    finally:
        for pid in child_pids:
            if not has_exited(pid):
                os.kill(pid, signal.SIGKILL)
    assert list(output_directory.iterdir()) == []
