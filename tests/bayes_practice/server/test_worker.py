import threading
from unittest.mock import Mock

from bayes_practice.server import worker
from jobs.enums import QueueName


def test_a_worker_uses_a_pool_that_works_on_windows(monkeypatch):
    """Celery's default pool forks, which Windows cannot."""
    celery = Mock()
    monkeypatch.setattr(worker, "current_app", celery)
    for name in ("signal", "threading", "django", "Worker"):
        monkeypatch.setattr(worker, name, Mock())
    worker.run_worker("one", QueueName.BULK, threading.Event())
    assert celery.WorkController.call_args.kwargs["pool_cls"] == "solo"
