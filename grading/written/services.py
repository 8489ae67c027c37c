"""Store a change to written work as a new version, and delete the versions that are no longer needed."""

from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from grading.models import ProblemInstance, WrittenSubmission
from grading.written.rules import find_on_time_version, list_checkpoints
from grading.written.selectors import get_versions

_VersionFile = WrittenSubmission.files.through


class _Content(NamedTuple):
    text: str = ""
    file_ids: frozenset[UUID] = frozenset()


def store_version(
    problem_instance: ProblemInstance,
    received_at: datetime,
    due_at: datetime | None = None,
    *,
    text: str | None = None,
    added_file_ids: Collection[UUID] = (),
    removed_file_ids: Collection[UUID] = (),
) -> None:
    """Apply a change to the current version. `text=None` retains its text, and `due_at` is for homework.

    Unchanged work gets no new version, and blank work has no current one. Work that equals the graded or the
    last on-time version makes that version current again, so undoing a change restores its grade and date.
    The caller must have locked `problem_instance` in a transaction.
    """
    # `save_grade` locks the current version too, so the query of grades below sees every one.
    versions = list(get_versions(problem_instance).select_for_update())
    contents = _load_contents(versions)

    def apply_change(version: WrittenSubmission | None) -> _Content:
        old = contents[version]
        new_text = old.text if text is None else text if text.strip() else ""
        return _Content(new_text, old.file_ids.union(added_file_ids).difference(removed_file_ids))

    current = next((version for version in versions if version.is_current), None)
    if (content := apply_change(current)) == contents[current]:
        return
    # Requests can be processed out of order, and the new version includes the changes of both.
    latest_at = max(received_at, current.received_at) if current else received_at
    on_time = find_on_time_version(versions, due_at) if due_at and latest_at > due_at else None
    if due_at and received_at <= due_at < latest_at and any(on_time_content := apply_change(on_time)):
        on_time_at = max(received_at, on_time.received_at) if on_time else received_at
        on_time = _create_version(problem_instance, on_time_content, on_time_at, is_current=False)
        contents[on_time] = on_time_content
    graded_ids = set(problem_instance.grades.values_list("written_submission", flat=True))
    retained = [row for row in contents if row and (row is on_time or row.pk in graded_ids)]

    problem_instance.written_submissions.filter(is_current=True).update(is_current=False)
    if equal := next((row for row in retained if contents[row] == content), None):
        equal.is_current, equal.received_at = True, equal.received_at if on_time else latest_at
        equal.save(update_fields=["is_current", "received_at"])
    elif any(content):
        versions.insert(0, _create_version(problem_instance, content, latest_at))
    # Periodic pruning deletes the files that no remaining version has.
    if obsolete := set(versions) - {*retained, *list_checkpoints(versions)}:
        WrittenSubmission.objects.filter(pk__in=[version.pk for version in obsolete]).delete()


def _load_contents(versions: Collection[WrittenSubmission]) -> dict[WrittenSubmission | None, _Content]:
    """Return the content of each of `versions`. The key None stands for blank work."""
    links = _VersionFile.objects.filter(writtensubmission__in=versions)
    pairs = list(links.values_list("writtensubmission_id", "answerfile_id"))
    contents: dict[WrittenSubmission | None, _Content] = {None: _Content()}
    for version in versions:
        file_ids = frozenset(file_id for version_id, file_id in pairs if version_id == version.pk)
        contents[version] = _Content(version.text, file_ids)
    return contents


def _create_version(
    problem_instance: ProblemInstance, content: _Content, received_at: datetime, *, is_current: bool = True
) -> WrittenSubmission:
    version = problem_instance.written_submissions.create(
        text=content.text, received_at=received_at, is_current=is_current
    )
    _VersionFile.objects.bulk_create(
        _VersionFile(writtensubmission_id=version.pk, answerfile_id=pk) for pk in content.file_ids
    )
    return version
