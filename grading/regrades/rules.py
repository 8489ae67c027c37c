"""Compare a corrected version of a problem with the issued one. Nothing here writes or scores."""

from collections.abc import Sequence

from bayes_engine import Problem, ProblemError
from grading.models import AssignmentProblem


def find_part_mismatch(parts: Sequence[AssignmentProblem], corrected: Problem) -> str:
    """Return why `corrected` cannot mark the answers to the issued `parts`, or an empty string."""
    issued_names = [part.part for part in parts]
    advice = "Keep the parts' names and order when you correct a problem. To remove a part, void it."
    if step_parts := parts[0].step_parts:
        advice = "Keep the names and order of these steps when you correct the problem."
        try:
            corrected = corrected.with_step_parts(step_parts)
        except ProblemError as error:
            return f"This assignment grades the steps {', '.join(issued_names)} as parts. {advice} {error}"
    corrected_names = [part.name for part in corrected.parts]
    if corrected_names != issued_names:
        return (
            f"This version has {_describe_parts(corrected_names)}, "
            f"but students were given {_describe_parts(issued_names)}. {advice}"
        )
    for issued_part, part in zip(parts, corrected.parts, strict=True):
        subject = f"Part ({part.letter})" if part.name else "The problem"
        if issued_part.is_manually_graded != part.answer_type.is_manually_graded:
            return (
                f"{subject} is marked by a person in only one of the two versions, so it cannot be regraded."
            )
        # The opposite change is safe: the assignment goes on accepting the work on paper.
        if issued_part.expects_online_work and not part.answer_type.expects_online_work:
            return (
                f"{subject} was issued as a written answer, which earns 0 unless it is handed in online. "
                "Keep it a written answer, and give work that came in on paper a mark by hand."
            )
    return ""


def _describe_parts(names: Sequence[str]) -> str:
    return f"the parts {', '.join(names)}" if len(names) > 1 else "one question without parts"


def is_reworded(issued: Problem, corrected: Problem) -> bool:
    """Return whether the question, the scenario or any part's question differs."""
    old_texts, new_texts = (
        [definition.spec.question for definition in (problem, *problem.parts)]
        for problem in (issued, corrected)
    )
    return old_texts != new_texts
