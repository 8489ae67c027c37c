"""`./run`, copied beside a manage.py that prints its Python's version. No test here uses a package index."""

import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from tests.live.site import ROOT

pytestmark = pytest.mark.slow


@pytest.fixture
def checkout(tmp_path):
    shutil.copy(ROOT / "run", tmp_path)
    (tmp_path / "manage.py").write_text("import sys; print(sys.version_info[:2])")
    (tmp_path / "requirements.txt").write_text("# No libraries.\n")
    return tmp_path


def run_script(checkout, *arguments):
    environment = {"PATH": "", "PIP_CONFIG_FILE": os.devnull, "PIP_NO_INDEX": "1", "PIP_FIND_LINKS": checkout}
    command = [sys.executable, checkout / "run", *arguments]
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def test_a_venv_of_an_older_python_is_rebuilt_once(checkout):
    old_python = checkout / ".venv/bin/python"
    old_python.parent.mkdir(parents=True)
    old_python.write_text("#!/bin/sh\necho '(3, 11)'\n")
    old_python.chmod(0o755)
    (checkout / ".venv/pyvenv.cfg").write_text("version = 3.11.7\n")
    shutil.copy(checkout / "requirements.txt", checkout / ".venv")

    first, second = run_script(checkout), run_script(checkout)
    assert first.stdout == second.stdout == f"{sys.version_info[:2]}\n"
    assert "Rebuilding .venv" in first.stderr
    assert second.stderr == ""


def test_a_library_without_a_wheel_is_named_and_never_built(checkout):
    with tarfile.open(checkout / "slowbuild-1.0.tar.gz", "w:gz") as archive:
        archive.add(Path(__file__), "slowbuild-1.0/setup.py")
    (checkout / "requirements.txt").write_text("slowbuild==1.0\n")
    result = run_script(checkout)
    assert result.returncode == 1
    assert "No matching distribution found for slowbuild==1.0" in result.stderr


@pytest.mark.parametrize(
    ("failing_module", "expected_status", "expected_line"),
    [("none", 0, "Lint passed."), ("mypy", 1, "Lint failed: mypy.")],
)
def test_lint_ends_with_the_overall_result(checkout, failing_module, expected_status, expected_line):
    fake_python = checkout / ".venv/bin/python"
    fake_python.parent.mkdir(parents=True)
    fake_python.write_text(f'#!/bin/sh\necho "ran $2"\n[ "$2" != {failing_module} ]\n')
    fake_python.chmod(0o755)
    (checkout / ".venv/pyvenv.cfg").write_text("version = {}.{}.0\n".format(*sys.version_info))
    shutil.copy(checkout / "requirements.txt", checkout / ".venv")

    result = run_script(checkout, "lint")
    assert result.returncode == expected_status
    assert result.stdout.splitlines()[-2:] == ["ran django", expected_line]
