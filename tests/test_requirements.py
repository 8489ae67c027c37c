"""The requirements files match pyproject.toml. `./run lock` rewrites them."""

import tomllib
from importlib import metadata

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.live.site import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
DECLARED = {
    "requirements.txt": PROJECT["project"]["dependencies"],
    "requirements-dev.txt": PROJECT["dependency-groups"]["dev"],
    "requirements-bench.txt": PROJECT["dependency-groups"]["bench"],
}


def is_applicable(requirement, extras=()):
    return not requirement.marker or any(requirement.marker.evaluate({"extra": x}) for x in ["", *extras])


def read_pins(file):
    """Return the pinned version of each package.

    Any line but an exact pin, such as an index URL, is an error.
    """
    versions = {}
    for pin in filter(is_applicable, map(Requirement, (ROOT / file).read_text().splitlines())):
        (exact,) = pin.specifier
        assert exact.operator == "=="
        versions[canonicalize_name(pin.name)] = exact.version
    return versions


@pytest.mark.parametrize("file", DECLARED)
def test_every_declared_dependency_is_pinned_within_its_range(file):
    pinned = read_pins(file)
    for requirement in filter(is_applicable, map(Requirement, DECLARED[file])):
        assert pinned[canonicalize_name(requirement.name)] in requirement.specifier


def test_the_files_of_one_environment_agree_on_what_they_share():
    runtime, dev = read_pins("requirements.txt"), read_pins("requirements-dev.txt")
    assert dev | runtime == runtime | dev


def test_what_is_pinned_is_exactly_what_the_dependencies_need():
    needed, pending = set(), list(filter(is_applicable, map(Requirement, DECLARED["requirements.txt"])))
    while pending:
        requirement = pending.pop()
        needed.add(canonicalize_name(requirement.name))
        dependencies = map(Requirement, metadata.requires(requirement.name) or [])
        pending += [
            dependency for dependency in dependencies if is_applicable(dependency, requirement.extras)
        ]
    assert needed == set(read_pins("requirements.txt"))
