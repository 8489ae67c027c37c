"""Access to problem sets. A course's staff can read its sets, and its instructors can edit them.

A set outside any course is accessible only to its owner.
"""

from dataclasses import dataclass

from django.db.models import QuerySet
from django.http import Http404, HttpRequest
from django.shortcuts import get_object_or_404
from django.urls import reverse

from courses.models import Course, Membership, User
from courses.permissions import require_account, require_instructor, require_instructor_account, require_staff
from grading.models import PrintRun, SavedSet


@dataclass(frozen=True)
class ProblemSetScope:
    """The owner of a collection of sets: the course of `membership`, or `user` if that is None."""

    user: User
    membership: Membership | None

    @property
    def course(self) -> Course | None:
        return self.membership.course if self.membership else None

    @property
    def can_edit(self) -> bool:
        return self.membership is None or self.membership.is_instructor

    @property
    def url(self) -> str:
        if self.membership:
            return reverse("grading:course-sets", args=[self.membership.course_id])
        return reverse("grading:sets")

    def get_print_runs(self) -> QuerySet[PrintRun]:
        """Return all of the course's print runs for an instructor, and otherwise the user's own."""
        print_runs = PrintRun.objects.filter(course=self.course).defer("entries", "versions")
        return (
            print_runs
            if self.membership and self.membership.is_instructor
            else print_runs.filter(created_by=self.user)
        )

    def build_set(self) -> SavedSet:
        """Return an unsaved, empty set in this scope."""
        return SavedSet(course=self.course, owner=None if self.membership else self.user)


def require_set_scope(
    request: HttpRequest, course_id: int | None, *, for_editing: bool = False
) -> ProblemSetScope:
    """Return the scope of the course `course_id`, or the user's own if that is None.

    Requires a staff role, or the instructor role if `for_editing`.
    """
    if course_id is None:
        return ProblemSetScope(require_instructor_account(request), None)
    membership = (require_instructor if for_editing else require_staff)(request, course_id)
    return ProblemSetScope(require_account(request), membership)


def require_problem_set(
    request: HttpRequest, pk: int, *, for_editing: bool = False
) -> tuple[ProblemSetScope, SavedSet]:
    """Return the set `pk` and its scope. Raises `Http404` or `PermissionDenied` if the user lacks access."""
    user = require_account(request)
    problem_set = get_object_or_404(SavedSet, pk=pk)
    if problem_set.course_id is None and problem_set.owner_id != user.pk:
        raise Http404
    scope = require_set_scope(request, problem_set.course_id, for_editing=for_editing)
    problem_set.course = scope.course
    return scope, problem_set
