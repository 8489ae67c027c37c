import csv
import io
import re
import statistics
from datetime import timedelta

import numpy as np
import pytest
from django.urls import reverse
from django.utils import timezone

from bayes_engine import bank, parse_problem
from jobs.models import Job
from jobs.testing import run_jobs
from practice import selectors
from practice import services as practice_services
from practice.lab import services
from practice.lab.services import (
    claim_pregenerated_variant,
    pregenerate_variants,
    prune_pregenerated_variants,
)
from practice.models import IssuedVariant, LabRun, ProblemVersion
from practice.rules import PRACTICE_POLICY
from practice.selectors import get_variant_partition
from practice.services import build_issued_variants, save_issued_variants
from tests.factories import make_client
from tests.practice.lab.test_lab import complete_run
from tests.practice.samples import rekey_issued_variant

pytestmark = pytest.mark.django_db


def issue_graded_variant(slug):
    row = build_issued_variants(ProblemVersion.from_problem(bank()[slug]), bank()[slug].draw(1), graded=True)[
        0
    ]
    save_issued_variants([row])
    return IssuedVariant.objects.get(pk=row.pk)


def convert_to_practice_lab_url(membership, issued_variant):
    IssuedVariant.objects.filter(pk=issued_variant.pk).update(owner=membership.user, graded=False)
    return reverse("practice:lab-problem", args=[issued_variant.pk])


def test_a_worker_runs_the_chains_and_the_answer_is_marked_against_the_download(client):
    start = reverse("practice:start", args=["chain-file-interval"])
    job_url = client.post(start).url
    assert client.post(start).url == job_url
    assert not IssuedVariant.objects.exists()
    run_jobs()
    problem_url = client.get(job_url).url
    page, params = client.get(problem_url).text, IssuedVariant.objects.get().params
    assert 'class="plot"' in page
    rows = csv.DictReader(io.StringIO(client.get(re.search(r'href="([^"]+\.csv)"', page)[1]).text))
    retained = [float(row["theta"]) for row in rows if int(row["iteration"]) > params["burn_in"]]
    cuts = statistics.quantiles(retained, n=round(2 / (1 - params["level"])), method="inclusive")
    client.post(problem_url, {"answer": f"({cuts[0]:.3g}, {cuts[-1]:.3g})"})
    assert IssuedVariant.objects.get().submissions.get().correct


def test_a_regrade_keeps_the_stored_chains_even_if_the_sampler_has_changed():
    issued_variant = issue_graded_variant("chain-file-interval")
    changed = parse_problem(
        issued_variant.problem.source.replace("0.6 * posterior_sd", "2 * posterior_sd"), "changed"
    )
    assert np.array_equal(
        issued_variant.engine_variant.data["chains"].draws,
        issued_variant.problem.draw(1).data["chains"].draws,
    )
    assert (
        rekey_issued_variant(issued_variant, ProblemVersion.from_problem(changed)).engine_variant.key
        == issued_variant.engine_variant.key
    )


def test_a_regrade_uses_the_corrected_model():
    issued_variant = issue_graded_variant("run-hierarchical")
    changed = parse_problem(
        issued_variant.problem.source.replace("errors, 0, mu_sd", "errors, 50, mu_sd"), "changed"
    )
    assert (
        rekey_issued_variant(issued_variant, ProblemVersion.from_problem(changed)).engine_variant.key
        > issued_variant.engine_variant.key
    )


def test_a_student_can_do_the_ab_study_with_the_lab_settings_in_its_question(student, monkeypatch):
    monkeypatch.setattr(services.secrets, "randbits", lambda bits: 1)
    client = make_client(student)
    job_url = client.post(reverse("practice:start", args=["ab-test-study"])).url
    run_jobs()
    page = client.get(client.get(job_url).url)
    assert "four chains of 30,000" in page.text
    (lab_url,) = re.findall(r'href="(/lab/problem/[^"]+/)"', page.text)
    form_data = client.get(lab_url).context["form"].initial | {"chains": "4", "iterations": "30000"}

    def estimate_summary(quantity, **summary):
        response = complete_run(client, lab_url, form_data | {"quantity": quantity} | summary)
        (presenter,) = response.context["presenters"]
        assert presenter.retained_draw_count >= 100_000
        return presenter.report.summaries[0].value

    variant = bank()["ab-test-study"].given(**page.context["page"].issued_variant.params)
    chance = 1 - estimate_summary("theta1 − theta2", above="0")
    loss = 1000 * estimate_summary("max(theta1 − theta2, 0)", mean="on")
    verdicts = variant.mark_parts({"chance": f"{chance:.3f}", "loss": f"{loss:.2f}"})
    assert [verdict.outcome for verdict in verdicts.values()] == ["right", "right"]


@pytest.mark.parametrize(
    "slug",
    ["run-logistic", "run-hierarchical", "run-two-proportions", "chain-file-interval", "chain-file-ess"],
)
def test_a_student_can_do_each_run_problem_in_the_lab_alone(student, slug, monkeypatch):
    monkeypatch.setattr(services.secrets, "randbits", lambda bits: 1)
    issued_variant = issue_graded_variant(slug)
    params, run = (
        issued_variant.params,
        {"algorithm": "hastings", "width": "1", "chains": "4", "iterations": "10000", "burn_in": "100"},
    )
    tail = (1 - params.get("level", 0)) / 2
    form_data = {
        "run-logistic": run | {"quantity": "beta", "mean": "on"},
        "run-hierarchical": run | {"quantity": f"theta{params.get('group')}", "mean": "on"},
        "run-two-proportions": run | {"quantity": "theta1 − theta2", "above": "0"},
        "chain-file-interval": {"burn_in": params.get("burn_in"), "quantiles": f"{tail} {1 - tail}"},
        "chain-file-ess": {"burn_in": "0", "autocorrelations": "on"},
    }
    page = complete_run(
        make_client(student), convert_to_practice_lab_url(student, issued_variant), form_data[slug]
    )
    (presenter,) = page.context["presenters"]
    values = [summary.value for summary in presenter.report.summaries] or [
        presenter.retained_draw_count
        / (
            1
            + 2 * next(total - value for _, value, total in presenter.list_autocorrelations() if value < 0.05)
        )
    ]
    assert selectors.mark_answer(issued_variant, "; ".join(map(str, values))).outcome == "right"
    assert (
        presenter.true_marginal,
        presenter.report.true_means,
        presenter.build_replay_data()["heights"],
    ) == (
        None,
        {},
        None,
    )


def test_a_student_can_do_the_chain_diagnosis_study_in_the_lab_alone(student):
    issued_variant, client = issue_graded_variant("chain-diagnosis-study"), make_client(student)
    url, params = convert_to_practice_lab_url(student, issued_variant), issued_variant.params
    keys = {part.name: part.key for part in bank()["chain-diagnosis-study"].given(**params).parts}
    burn_in = int(keys["burn_in"])

    def compute_summaries(**data):
        (presenter,) = complete_run(client, url, data | {"above": params["limit"]}).context["presenters"]
        return [summary.value for summary in presenter.report.summaries]

    assert compute_summaries(burn_in=burn_in - 50)[0] > 0
    sd, share, r_hat, ess, _ = compute_summaries(burn_in=burn_in, sd="on", diagnostics="on")
    assert share == 0
    assert (r_hat, ess, sd / ess**0.5) == pytest.approx((keys["r_hat"], keys["ess"], keys["mcse"]))


def test_the_lab_does_not_give_the_ess_of_a_single_given_chain(student):
    url = convert_to_practice_lab_url(student, issue_graded_variant("chain-file-ess"))
    page = complete_run(make_client(student), url, {"burn_in": "0", "diagnostics": "on"})
    assert "Bulk ESS" not in page.text


def test_the_lab_gives_the_same_page_whatever_the_stored_key(student):
    issued_variant, client = issue_graded_variant("run-logistic"), make_client(student)
    run = {
        "algorithm": "hastings",
        "width": "1",
        "chains": "2",
        "iterations": "200",
        "burn_in": "0",
        "quantity": "beta",
        "mean": "on",
    }
    url = convert_to_practice_lab_url(student, issued_variant)
    complete_run(client, url, run)
    before = client.get(url).text
    IssuedVariant.objects.update(scheme=issued_variant.scheme | {"key": 99.0, "bands": [[98, 100]]})
    tokens = re.compile(r'name="csrfmiddlewaretoken" value="\w+"')
    assert tokens.sub("", client.get(url).text) == tokens.sub("", before)


def test_the_chains_behind_a_trace_reading_question_cannot_be_taken_to_the_lab(student):
    url = convert_to_practice_lab_url(student, issue_graded_variant("read-the-traces"))
    assert [make_client(student).get(path).status_code for path in (url, f"{url}data.csv")] == [
        404,
        404,
    ]


class TestTuning:
    @pytest.fixture(autouse=True)
    def _problem(self, student):
        self.issued_variant = issue_graded_variant("tune-the-proposal")
        self.client, self.url, self.best = (
            make_client(student),
            convert_to_practice_lab_url(student, self.issued_variant),
            self.issued_variant.engine_variant.key,
        )

    def mark_scale(self, scale):
        verdict = selectors.mark_answer(self.issued_variant, str(scale))
        return verdict.outcome, verdict.mistake

    def test_an_sd_that_was_never_run_is_not_marked_and_costs_nothing(self):
        for scale in (self.best, self.best * 100):
            assert (
                practice_services.submit_answer(self.issued_variant, str(scale), PRACTICE_POLICY).status
                == "unreadable"
            )

    @pytest.mark.parametrize(
        ("factor", "expected"),
        [(1, ("right", None)), (0.1, ("wrong", "steps-too-small")), (1e5, ("wrong", "steps-too-large"))],
    )
    def test_the_mark_is_the_same_with_a_worker_without_one_and_in_python(self, factor, expected):
        scale = self.best * factor
        self.client.post(self.url, {"scale": scale})
        assert self.mark_scale(scale) == expected
        run_jobs()
        assert self.mark_scale(scale) == expected
        assert self.issued_variant.engine_variant.mark(str(scale)).outcome == expected[0]

    def test_the_stored_run_decides(self):
        run = complete_run(self.client, self.url, {"scale": self.best}).context["presenters"][0].run
        run.stored_report["diagnostics"]["theta"]["ess"] = 5
        run.save()
        assert self.mark_scale(self.best)[0] == "wrong"

    def test_an_sd_may_be_entered_rounded_as_the_question_asks(self):
        self.client.post(self.url, {"scale": self.best * 1.0001})
        assert self.mark_scale(self.best) == ("right", None)

    def test_runs_are_limited_but_a_repeat_is_free(self):
        for scale in (1, 1, 2, 3, 4, 5, 6):
            complete_run(self.client, self.url, {"scale": scale, "iterations": 50_000})
        assert "used all 6" in self.client.post(self.url, {"scale": 7}).text
        assert {run.settings.iterations for run in LabRun.objects.all()} == {
            self.issued_variant.params["iterations"]
        }

    def test_nothing_shows_the_scale_before_a_run(self):
        page = self.client.get(self.url)
        assert page.context["form"]["scale"].value() is None
        assert f"{self.issued_variant.params['width']:g}" not in re.sub(r"<[^>]*>", " ", page.text).split()

    def test_a_run_that_a_mark_rests_on_outlives_pruning_and_its_job(self):
        complete_run(self.client, self.url, {"scale": self.best})
        LabRun.objects.update(created_at=timezone.now() - timedelta(days=999), owner=None)
        Job.objects.all().delete()
        services.prune_runs()
        assert self.mark_scale(self.best) == ("right", None)


def test_variants_are_pregenerated_in_the_bulk_queue_and_each_is_claimed_once():
    version = ProblemVersion.from_problem(bank()["run-two-proportions"])
    assert [job.queue_name for job in pregenerate_variants(version, 30)] == ["bulk", "bulk"]
    assert claim_pregenerated_variant(version) == []
    run_jobs()
    claimed = [claim_pregenerated_variant(version)[0] for _ in range(29)]
    assert len({issued_variant.pk for issued_variant in claimed}) == 29
    assert all(
        issued_variant.graded
        and get_variant_partition(graded=True).contains_variant(
            issued_variant.problem, issued_variant.engine_variant.scope
        )
        for issued_variant in claimed
    )
    IssuedVariant.objects.update(issued_at=timezone.now() - timedelta(days=999))
    prune_pregenerated_variants()
    assert (IssuedVariant.objects.count(), claim_pregenerated_variant(version)) == (29, [])


def test_a_practice_tuning_run_stores_no_draws_and_still_shows_the_chains_of_its_report(student):
    client = make_client(student)
    (presenter,) = complete_run(
        client,
        convert_to_practice_lab_url(student, issue_graded_variant("tune-the-proposal")),
        {"scale": "1"},
    ).context["presenters"]
    assert LabRun.objects.get().stored_draws is None
    rows = csv.DictReader(
        io.StringIO(client.get(reverse("practice:lab-draws", args=[presenter.run.pk])).text)
    )
    downloaded_mean = statistics.mean(float(row["theta"]) for row in rows)
    assert [presenter.draws.mean(), downloaded_mean] == pytest.approx(
        [presenter.diagnostics.mean] * 2, abs=1e-5
    )
