"""The threads that run Django in a web process, and the priority queues in front of them."""

import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

# The weight of one task's duration in its queue's moving average.
SMOOTHING_FACTOR = 0.02
# One task that waited for a lock says little about the next, so longer durations are clamped.
MAX_SAMPLE_SECONDS = 1.0


@dataclass
class _Queue:
    concurrency_limit: int
    tasks: OrderedDict[Future[Any], Callable[[], Any]] = field(default_factory=OrderedDict)
    mean_seconds: float = 0.01


class PriorityThreadPool:
    """Runs tasks by priority, 0 first, and in arrival order within a priority.

    A task starts only while fewer than `concurrency_limits[priority]` tasks are running. Lower limits for
    later priorities therefore reserve threads for earlier ones.
    """

    def __init__(self, concurrency_limits: Sequence[int]) -> None:
        self._queues = [_Queue(limit) for limit in concurrency_limits]
        self._condition = threading.Condition()
        self._running_count = 0
        for index in range(max(concurrency_limits)):
            threading.Thread(target=self._run_tasks, name=f"request-{index}", daemon=True).start()

    def submit[T](self, priority: int, function: Callable[[], T]) -> Future[T]:
        """Queue `function` at `priority`, and return the future of its result."""
        future: Future[T] = Future()
        with self._condition:
            self._queues[priority].tasks[future] = function
            self._condition.notify()
        return future

    def cancel(self, priority: int, future: Future[Any]) -> bool:
        """Remove a task from its queue. Return False if it has already started."""
        with self._condition:
            return self._queues[priority].tasks.pop(future, None) is not None

    def estimate_wait_seconds(self, priority: int) -> float:
        """Return the time needed for the queued tasks that a new task of this priority would follow."""
        return sum(
            len(queue.tasks) * queue.mean_seconds / queue.concurrency_limit
            for queue in self._queues[: priority + 1]
        )

    def _find_ready_queue(self) -> _Queue | None:
        ready = (q for q in self._queues if q.tasks and self._running_count < q.concurrency_limit)
        return next(ready, None)

    def _run_tasks(self) -> None:
        while True:
            self._run_next_task()

    def _run_next_task(self) -> None:
        with self._condition:
            while (queue := self._find_ready_queue()) is None:
                self._condition.wait()
            future, function = queue.tasks.popitem(last=False)
            self._running_count += 1
        started_at = time.monotonic()
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(function())
            except Exception as error:
                future.set_exception(error)
        seconds = min(time.monotonic() - started_at, MAX_SAMPLE_SECONDS)
        with self._condition:
            self._running_count -= 1
            queue.mean_seconds += SMOOTHING_FACTOR * (seconds - queue.mean_seconds)
