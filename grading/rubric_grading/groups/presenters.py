"""Sample answers from each group, beside those students' own keys."""

from collections.abc import Iterable
from dataclasses import dataclass

from grading.rubric_grading.groups.selectors import MistakeGroup, WrongAnswer
from practice.models import Submission
from practice.selectors import get_verdict

SAMPLE_COUNT = 3


@dataclass(frozen=True)
class SampleAnswer:
    """One wrong answer. Its texts are Markdown."""

    problem_instance_id: int
    submission: Submission

    @property
    def key(self) -> str:
        return self.submission.variant.engine_variant.answer

    @property
    def chosen_options(self) -> list[str]:
        """Empty unless the problem is a choice, whose letters differ between students."""
        options = self.submission.variant.engine_variant.options
        return [f"{row.letter}. {row.text}" for row in options if row.letter in self.submission.reading]

    @property
    def feedback(self) -> str:
        return get_verdict(self.submission.variant, self.submission).message


def load_sample_answers(groups: Iterable[MistakeGroup]) -> dict[str, list[SampleAnswer]]:
    """Return, by mistake, the answers of up to `SAMPLE_COUNT` students, in one query."""
    chosen = {group.mistake: _choose_samples(group) for group in groups}
    submissions = Submission.objects.select_related("variant").in_bulk(
        [answer.submission_id for answers in chosen.values() for answer in answers]
    )
    return {
        mistake: [SampleAnswer(row.problem_instance_id, submissions[row.submission_id]) for row in answers]
        for mistake, answers in chosen.items()
    }


def _choose_samples(group: MistakeGroup) -> list[WrongAnswer]:
    return list({answer.student_id: answer for answer in group.answers}.values())[:SAMPLE_COUNT]
