"""Notifies workers, through Celery, that a queue has jobs.

A message names only the queue; the jobs are in the database. A duplicate message is therefore harmless, and
the next message makes up for a lost one. This module can be imported before Django is set up.
"""

import functools
import logging
import os
import queue
import threading
from contextlib import suppress

from celery import current_app
from django.conf import settings

DRAIN_TASK_NAME = "jobs.drain"

logger = logging.getLogger(__name__)


def notify_workers(queue_name: str) -> None:
    """Have a background thread send a message to the queue's workers.

    Never blocks, even if the broker is down.
    """
    if settings.JOBS_NOTIFY_WORKERS:
        with suppress(queue.Full):
            _get_outbox(os.getpid()).put_nowait(queue_name)


def send_notification(queue_name: str) -> None:
    """Send one message to the broker synchronously. Raises the broker's connection errors."""
    current_app.send_task(DRAIN_TASK_NAME, queue=queue_name, retry=False)


@functools.cache
def _get_outbox(pid: int) -> queue.Queue[str]:
    """Create a message buffer and a sender thread for each `pid`, because threads do not survive a fork."""
    outbox: queue.Queue[str] = queue.Queue(maxsize=100)
    threading.Thread(target=_deliver_notifications, args=[outbox], name="notify-workers", daemon=True).start()
    return outbox


def _deliver_notifications(outbox: queue.Queue[str]) -> None:
    while queue_name := outbox.get():
        try:
            send_notification(queue_name)
        except Exception as error:
            logger.warning("The broker cannot be reached, so jobs will wait for it: %s", error)
