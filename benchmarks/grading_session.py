"""The steps of the grading benchmark: the requests that the grading page's script makes for one grade."""

import gc
import io
import logging
import re
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from statistics import median
from urllib.parse import urlencode

import numpy as np
from django.conf import settings
from django.core.management import call_command
from django.test import Client
from django.urls import reverse
from django.utils import timezone
from PIL import Image

from bayes_engine.problem_sets import SetEntry
from courses.models import Membership, User
from courses.services import create_course
from grading.assignments.services import publish_assignment
from grading.models import AnswerFile, AnswerPage, Grade, SavedSet, WrittenSubmission
from jobs.storage.services import store_object
from jobs.testing import run_jobs

WRITTEN_SLUG, ORDINARY_SLUG = "report-prior-sensitivity", "beta-mean"
PHOTOGRAPH_COUNT, PHOTOGRAPH_SIZE = 3, (1500, 2000)
WARM_UP_COUNT, TIMED_COUNT = 5, 40
FORM_TYPE = "application/x-www-form-urlencoded"


def _make_photograph() -> bytes:
    """Return a JPEG with about the size in bytes of a photographed page."""
    pixels = np.random.default_rng(1).normal(200, 6, PHOTOGRAPH_SIZE[::-1]).clip(0, 255).astype(np.uint8)
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "JPEG")
    return buffer.getvalue()


def _sign_in(user: User) -> Client:
    client = Client(SERVER_NAME="localhost")
    client.force_login(user)
    return client


class GradingSession:
    """An instructor grades homework in which each student has handed in text and three photographs."""

    def __init__(self, student_count: int) -> None:
        instructor, user = (
            User.objects.create_user("instructor", is_instructor=True),
            User.objects.create_user("s"),
        )
        course, now = create_course(instructor, "Course").course, timezone.now()
        Membership.objects.bulk_create(
            Membership(course=course, name=f"Student {index}", user=None if index else user)
            for index in range(student_count)
        )
        problem_set = SavedSet(course=course, title="Week 1")
        problem_set.set_entries(SetEntry(pool=(slug,)) for slug in (ORDINARY_SLUG, WRITTEN_SLUG))
        problem_set.save()
        # The late window keeps the student's page open for answers.
        homework = course.categories.create(name="Homework").assignments.create(
            course=course,
            kind="homework",
            title=problem_set.title,
            problem_set=problem_set,
            opens_at=now - timedelta(days=7),
            due_at=now - timedelta(hours=1),
            late_hours=24,
        )
        publish_assignment(homework)
        run_jobs()
        self.problem = homework.assignment_problems.get(position=1)
        assert self.problem.problem_instances.count() == student_count
        self._hand_in_work()
        self.grader, self.student = _sign_in(instructor), _sign_in(user)
        self.ordinary_url = reverse("grading:problem", args=[course.pk, homework.pk, 1])
        self.queue_url = reverse("grading:grade-problem", args=[course.pk, homework.pk, self.problem.pk])
        self.seconds: defaultdict[str, list[float]] = defaultdict(list)

    def _hand_in_work(self) -> None:
        """Every photograph has its own rows. They share one stored image, which keeps the seeding quick."""
        image, received_at = store_object(_make_photograph(), "image/jpeg"), self.problem.assignment.opens_at
        text = (
            "The posterior mean is $\\frac{a + y}{a + b + n}$, so the prior matters less as $n$ grows. " * 3
        )
        submissions = WrittenSubmission.objects.bulk_create(
            WrittenSubmission(
                problem_instance=instance, text=f"{text} {instance.pk}", received_at=received_at
            )
            for instance in self.problem.problem_instances.all()
        )
        fields = {"kind": AnswerFile.Kind.IMAGE, "content": image, "received_at": received_at}
        files = {
            AnswerFile(problem_instance=row.problem_instance, name=f"{index}.jpg", **fields): row
            for row in submissions
            for index in range(PHOTOGRAPH_COUNT)
        }
        AnswerFile.objects.bulk_create(files)
        width, height = PHOTOGRAPH_SIZE
        AnswerPage.objects.bulk_create(
            AnswerPage(file=file, number=1, image=image, width=width, height=height) for file in files
        )
        link_model = WrittenSubmission.files.through
        link_model.objects.bulk_create(
            link_model(writtensubmission=row, answerfile=file) for file, row in files.items()
        )

    def grade_most_submissions(self) -> None:
        """Grade all but the few that `grade_submissions` needs, which are spread evenly through the queue."""
        ungraded = WrittenSubmission.objects.filter(grades=None).order_by("problem_instance__variant")
        rows = list(ungraded.values_list("pk", "problem_instance"))
        del rows[:: len(rows) // (WARM_UP_COUNT + TIMED_COUNT + 2)]
        Grade.objects.bulk_create(
            Grade(written_submission_id=pk, problem_instance_id=instance_id) for pk, instance_id in rows
        )

    @contextmanager
    def measure_step(self, step: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self.seconds[step].append(time.perf_counter() - started)

    def grade_submissions(self, step: str) -> None:
        """Grade as the page's script does. The other steps alternate with it, so that noise affects all."""
        shown = self.grader.get(self.queue_url, follow=True).text
        claims_url = re.findall(r'data-claims-url="([^"]+)"', shown)[0]
        preloaded = self.grader.post(claims_url, {"action": "preload"}).json()["html"]
        for _ in range(WARM_UP_COUNT + TIMED_COUNT):
            form = shown.partition('id="grade-form"')[2]
            fields = dict(re.findall(r'type="hidden" name="(?!csrf)(\w+)" value="(\d+)"', form)) | {
                "items": re.findall(r'name="items" value="(\d+)"', form)[:2],
                "comment": "Say which prior you would report.",
                "shown": re.findall(r'data-id="(\d+)"', preloaded)[0],
            }
            url, body = re.findall(r' action="([^"]+)"', form)[0], urlencode(fields, doseq=True)
            with self.measure_step("ordinary page"):
                assert self.student.get(self.ordinary_url).status_code == 200
            with self.measure_step(step):
                response = self.grader.post(url, body, FORM_TYPE, headers={"Accept": "application/json"})
            assert "error" not in response.json()
            shown, preloaded = preloaded, response.json()["html"]
            image_urls = re.findall(r'<img src="(/[^"]+)"', preloaded)
            assert len(image_urls) == PHOTOGRAPH_COUNT
            with self.measure_step("its three photographs"):
                for image_url in image_urls:
                    assert self.grader.get(image_url).getvalue().startswith(b"\xff\xd8")
        with self.measure_step("claims and count, once a minute"):
            self.grader.post(claims_url, {"action": "renew"})


def run_session(student_count: int) -> dict[str, float]:
    """Return the median seconds of each step."""
    settings.JOBS_NOTIFY_WORKERS = False  # `run_jobs` replaces the workers.
    call_command("migrate", verbosity=0)
    session = GradingSession(student_count)
    gc.freeze()  # As the server does once it has loaded the site.
    logging.disable(logging.INFO)
    session.grade_submissions("save and next")
    session.grade_most_submissions()
    session.grade_submissions("save and next, nearly all graded")
    return {step: median(seconds[WARM_UP_COUNT:] or seconds) for step, seconds in session.seconds.items()}
