"""Problem sets as they are stored in the database."""

from collections.abc import Iterable

from django.db import models
from django.urls import reverse

from bayes_engine.problem_sets import (
    MAX_INSTRUCTIONS_LENGTH,
    MAX_TITLE_LENGTH,
    PaperOptions,
    ProblemSet,
    SetEntry,
)
from courses.models import Course, User
from jobs.fields import VersionedJSONField


class SavedSet(models.Model):
    """A problem set that belongs to a course, or else to one instructor. It may have no entries."""

    course = models.ForeignKey(Course, models.CASCADE, null=True, blank=True, related_name="sets")
    owner = models.ForeignKey(User, models.CASCADE, null=True, blank=True, related_name="sets")
    title = models.CharField(max_length=MAX_TITLE_LENGTH)
    instructions = models.TextField(blank=True, max_length=MAX_INSTRUCTIONS_LENGTH)
    stored_entries = VersionedJSONField(default=list)
    paper = VersionedJSONField(default=dict)
    # Incremented with each change of entries, so that a stale page cannot move or remove the wrong one.
    revision = models.PositiveIntegerField(default=0)
    updated_at = models.DateTimeField(auto_now=True)

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("grading:set", args=[self.pk])

    @property
    def entries(self) -> list[SetEntry]:
        return [SetEntry.model_validate(entry) for entry in self.stored_entries]

    def set_entries(self, entries: Iterable[SetEntry]) -> None:
        self.stored_entries = [entry.model_dump(mode="json") for entry in entries]
        self.revision += 1

    @property
    def problem_count(self) -> int:
        """The number of problems that each student gets."""
        return sum(entry["pick"] for entry in self.stored_entries)

    @property
    def content(self) -> ProblemSet:
        """The engine's `ProblemSet`. Requires at least one entry."""
        return ProblemSet(
            title=self.title,
            instructions=self.instructions,
            problems=tuple(self.entries),
            paper=PaperOptions(**self.paper),
        )

    def set_content(self, content: ProblemSet) -> None:
        """Replace the title, instructions, paper options and entries, without saving."""
        self.title, self.instructions = content.title, content.instructions
        self.paper = content.paper.model_dump()
        self.set_entries(content.problems)

    def copy_to(self, course: Course | None, owner: User | None = None) -> SavedSet:
        """Create and return a copy that belongs to `course`, or else to `owner`.

        A copy of a course's set for another course has no exam date.
        """
        is_other_course = course is not None and self.course_id not in (None, course.pk)
        return SavedSet.objects.create(
            course=course,
            owner=owner,
            title=self.title,
            instructions=self.instructions,
            stored_entries=self.stored_entries,
            paper=self.paper | {"date": ""} if is_other_course and self.paper.get("date") else self.paper,
        )
