"""Simulates written answers to `PLOT_PROBLEM`, their grades and a regrade request."""

import io
from collections.abc import Mapping
from datetime import datetime
from random import Random
from typing import Any

import numpy as np
from scipy.special import gammaln
lazy from PIL import Image, ImageDraw

from courses.models import Membership
from grading.models import AnswerFile, Assignment, ProblemInstance, RegradeRequest
from grading.rubrics.services import GradeEdit, get_or_create_rubric, save_grade
from grading.scores.services import finalize_and_get_score
from jobs.storage.services import store_object

PLOT_PROBLEM = "plot-the-update"
PLOT_WIDTH, PLOT_HEIGHT = 720, 440
_MARGIN = 40
_COMPARISON = " The posterior is the narrowest curve, because it combines both sources of information."
_COMPARISON_COMMENT = "A clear plot. Also compare the widths of the curves, and say why they differ."


def simulate_written_work(
    assignment: Assignment,
    students: list[Membership],
    graders: Mapping[Membership, Membership],
    received_at: datetime,
    rng: Random,
) -> None:
    """Hand in work for `students`, and grade that of each key of `graders`. The last of those disputes it."""
    instances = ProblemInstance.objects.filter(
        assignment_instance__assignment=assignment,
        assignment_instance__membership__in=students,
        assignment_problem__is_manually_graded=True,
    ).select_related("variant", "assignment_problem", "assignment_instance__membership")
    instances_by_student = {row.assignment_instance.membership: row for row in instances}
    disputing_student = list(graders)[-1]
    for index, student in enumerate(students):
        instance = instances_by_student[student]
        is_complete = student not in (students[0], disputing_student) and rng.random() < 0.6
        text = _write_comment(instance.variant.params) + _COMPARISON * is_complete
        work = instance.written_submissions.create(text=text, received_at=received_at)
        has_likelihood = index == 0 or rng.random() < 0.7
        work.files.add(_store_plot(instance, has_likelihood, received_at))
        if grader := graders.get(student):
            items = get_or_create_rubric(instance.assignment_problem).items.all()
            are_met = (has_likelihood, True, has_likelihood, True, True, is_complete)
            edit = GradeEdit(
                item_ids=[item.pk for item, is_met in zip(items, are_met, strict=True) if is_met],
                comment="" if is_complete or not has_likelihood else _COMPARISON_COMMENT,
                written_submission_id=work.pk,
            )
            save_grade(instance, edit, grader)
    instance = instances_by_student[disputing_student]
    score = finalize_and_get_score(assignment, disputing_student)
    RegradeRequest.objects.create(
        assignment_instance=instance.assignment_instance,
        problem_instance=instance,
        text="I think that my comment explains the weights as the solution does. Could you look at it again?",
        points_before=score.problems[instance.number - 1].points,
    )


def _write_comment(params: Mapping[str, Any]) -> str:
    rate, exposure = int(params["rate"]), int(params["exposure"])
    return (
        rf"The data get the weight $\frac{{{exposure}}}{{{rate} + {exposure}}} \approx "
        f"{exposure / (rate + exposure):.2f}$ in the posterior mean of $\\lambda$, so the "
        f"{'likelihood' if exposure > rate else 'prior'} has more influence."
    )


def _store_plot(instance: ProblemInstance, has_likelihood: bool, received_at: datetime) -> AnswerFile:
    """Store it without `store_upload`, whose child process would take longer than the whole sample course."""
    shape, rate, total, exposure = (
        instance.variant.params[name] for name in ("shape", "rate", "total", "exposure")
    )
    curves = [("Prior", "#b45309", shape, rate), ("Posterior", "#1d4ed8", shape + total, rate + exposure)]
    curves += [("Likelihood", "#15803d", total + 1, exposure)] * has_likelihood
    content = store_object(_draw_gamma_densities(curves), "image/png")
    file = instance.answer_files.create(
        name="sample-plot.png",
        kind=AnswerFile.Kind.IMAGE,
        content=content,
        upload_digest=content.digest,
        received_at=received_at,
    )
    file.pages.create(number=1, image=content, width=PLOT_WIDTH, height=PLOT_HEIGHT)
    return file


def _draw_gamma_densities(curves: list[tuple[str, str, float, float]]) -> bytes:
    """Return a PNG of `curves`, each of which is a label, a colour, a shape and a rate."""
    x = np.linspace(0.01, max((shape + 4 * shape**0.5) / rate for *_, shape, rate in curves), 200)
    densities = [np.exp(a * np.log(b * x) - b * x - gammaln(a)) / x for *_, a, b in curves]
    image = Image.new("RGB", (PLOT_WIDTH, PLOT_HEIGHT), "white")
    draw, baseline = ImageDraw.Draw(image), PLOT_HEIGHT - _MARGIN
    x_scale, y_scale = (PLOT_WIDTH - 2 * _MARGIN) / x[-1], (baseline - 2 * _MARGIN) / np.max(densities)
    draw.text((_MARGIN, 12), "Sample data: a generated plot", "black", font_size=20)
    draw.line([(_MARGIN, baseline), (PLOT_WIDTH - _MARGIN, baseline)], "black")
    for tick in range(int(x[-1]) + 1):
        draw.text((_MARGIN + tick * x_scale, baseline + 8), str(tick), "black", font_size=16, anchor="mt")
    for index, ((label, colour, *_), density) in enumerate(zip(curves, densities, strict=True)):
        points = np.column_stack([_MARGIN + x * x_scale, baseline - density * y_scale])
        draw.line(points.ravel().tolist(), colour, width=3, joint="curve")
        draw.text((PLOT_WIDTH - 150, 50 + 26 * index), label, colour, font_size=18)
    buffer = io.BytesIO()
    image.save(buffer, "PNG")
    return buffer.getvalue()
