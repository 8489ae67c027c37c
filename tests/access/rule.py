"""The role sets and the `Rule` class, with which the modules in `rules/` state who may open a URL.

The objects in a URL belong to `course` or to `student`, who is in section A. So `classmate`,
`other_assistant` (section B) and `other_instructor` (another course) must be denied access to them.
"""

from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass, field

INSTRUCTOR = frozenset({"instructor"})
STUDENT = frozenset({"student"})
STUDENTS = STUDENT | {"classmate"}
STAFF_OF_STUDENT = INSTRUCTOR | {"assistant"}
STAFF = STAFF_OF_STUDENT | {"other_assistant"}
MEMBERS = STAFF | STUDENTS
ADMINISTRATOR = frozenset({"administrator"})
ANY_INSTRUCTOR = INSTRUCTOR | ADMINISTRATOR | {"other_instructor"}
SIGNED_IN = MEMBERS | ANY_INSTRUCTOR | {"outsider"}
ANYONE = SIGNED_IN | {"visitor", "guest"}


@dataclass(frozen=True)
class Rule:
    """Who may open one URL. Each callable gets a `FixtureLookup`, as in `fixtures.student`."""

    allowed: Set[str]
    # Makes the objects that the URL needs and returns its keyword arguments.
    args: Callable = lambda fixtures: {}
    # Who may POST, where that is not the same people who may GET.
    may_post: Set[str] | None = None
    # A POST that would change something if it were let through.
    data: Callable = lambda fixtures: {}
    query: Callable = lambda fixtures: {}
    # For people who may open the page: text that it must not show them.
    hides: Mapping[str, Callable] = field(default_factory=dict)


def get_course_arguments(fixtures):
    return {"course_id": fixtures.course.pk}
