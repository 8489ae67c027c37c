"""Read the versions of a student's written work."""

from django.db.models import QuerySet

from grading.models import AnswerFile, ProblemInstance, WrittenSubmission


def get_versions(problem_instance: ProblemInstance) -> QuerySet[WrittenSubmission]:
    """Return the retained versions, newest first. `is_current` marks the one that counts, if any."""
    return problem_instance.written_submissions.order_by("-received_at", "-pk")


def get_current_files(problem_instance: ProblemInstance) -> QuerySet[AnswerFile]:
    """Return the files of the current version, in order of arrival."""
    return problem_instance.answer_files.filter(written_submissions__is_current=True)


def get_earlier_versions(problem_instance: ProblemInstance) -> QuerySet[WrittenSubmission]:
    """Return the retained versions that do not count, newest first."""
    return get_versions(problem_instance).filter(is_current=False)
