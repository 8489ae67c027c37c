import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest
from django.db import connection, transaction

from jobs import notifications, services
from jobs.exceptions import TooManyJobsError
from jobs.models import Job
from jobs.services import enqueue_job, retry_job
from jobs.testing import run_jobs


def test_workers_are_notified_only_once_the_job_is_committed(transactional_db, monkeypatch):
    notified = []
    monkeypatch.setattr(services, "notify_workers", notified.append)
    with suppress(RuntimeError), transaction.atomic():
        enqueue_job("sample")
        raise RuntimeError
    with transaction.atomic():
        enqueue_job("sample")
        assert notified == []
    assert notified == ["interactive"]
    assert Job.objects.count() == 1


def test_enqueueing_does_not_wait_for_a_broker_that_hangs(transactional_db, settings, monkeypatch):
    settings.JOBS_NOTIFY_WORKERS = True
    reached, released = threading.Event(), threading.Event()

    def wait_then_fail(queue_name):
        reached.set()
        released.wait()
        raise ConnectionError

    monkeypatch.setattr(notifications, "send_notification", wait_then_fail)
    assert enqueue_job("sample").is_active
    assert reached.wait(30)
    released.set()


def test_a_key_is_shared_until_its_job_has_finished(db):
    first = enqueue_job("sample", key="print:1")
    assert enqueue_job("sample", key="print:1") == first
    run_jobs()
    assert enqueue_job("sample", key="print:1") != first


def test_an_owner_past_the_limit_is_refused_and_others_are_not(student, classmate):
    enqueue_job("sample", owner=student.user)
    enqueue_job("sample", owner=student.user)
    with pytest.raises(TooManyJobsError, match="already have 2"):
        enqueue_job("sample", owner=student.user)
    enqueue_job("sample", owner=classmate.user)
    assert run_jobs() == 3
    assert enqueue_job("sample", owner=student.user).is_active


@pytest.mark.parametrize(("key", "has_owner", "expected_count"), [("", True, 2), ("same", False, 1)])
def test_limits_and_keys_apply_to_concurrent_requests(
    transactional_db, outsider, key, has_owner, expected_count
):
    def try_enqueue(_):
        with closing(connection), suppress(TooManyJobsError):
            enqueue_job("sample", key=key, owner=outsider if has_owner else None)

    with ThreadPoolExecutor(6) as executor:
        list(executor.map(try_enqueue, range(12)))
    assert Job.objects.count() == expected_count


def test_a_finished_job_is_not_repeated_by_a_late_retry(db):
    job = enqueue_job("sample")
    run_jobs()
    assert retry_job(job).is_done


def test_a_title_with_a_nul_is_stored_without_it(db):
    assert enqueue_job("sample", title="Week\0 1").title == "Week 1"
