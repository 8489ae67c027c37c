"""The registry of job handlers, periodic tasks and warm-up functions, which each app's `tasks.py` fills."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from jobs.context import JobContext
from jobs.enums import QueueName
from jobs.models import Job, JobFile


@dataclass(frozen=True)
class JobHandler:
    """A handler function and its options, which docs/contributor/jobs.md describes."""

    function: Callable[[JobContext], object]
    queue_name: QueueName
    time_limit: float
    max_per_owner: int
    retention_days: float | None
    graded: bool
    is_download: bool
    is_disposable: bool
    stores_permanently: bool
    delete_results: Callable[[Job], object] | None
    check_access: Callable[[Job], bool] | None
    get_replacement_url: Callable[[JobFile], str | None] | None


@dataclass(frozen=True)
class PeriodicTask:
    function: Callable[[], object]
    interval_seconds: float


HANDLERS: dict[str, JobHandler] = {}
PERIODIC_TASKS: dict[str, PeriodicTask] = {}
WARM_UP_FUNCTIONS: defaultdict[QueueName, list[Callable[[], object]]] = defaultdict(list)


def register_handler[F: Callable[[JobContext], object]](
    name: str,
    *,
    queue_name: QueueName,
    time_limit: float,
    max_per_owner: int = 5,
    retention_days: float | None = 7,
    graded: bool = False,
    is_download: bool = False,
    is_disposable: bool = False,
    stores_permanently: bool = False,
    delete_results: Callable[[Job], object] | None = None,
    check_access: Callable[[Job], bool] | None = None,
    get_replacement_url: Callable[[JobFile], str | None] | None = None,
) -> Callable[[F], F]:
    """Return a decorator that registers the handler of the jobs called `name`.

    `name` is stored with each job, so it must never change. A handler may be started more than once for one
    job. Raises ValueError if `name` is already registered.
    """

    def register_function(function: F) -> F:
        if name in HANDLERS:
            raise ValueError(f"A job handler named {name!r} is already registered.")
        HANDLERS[name] = JobHandler(
            function,
            queue_name,
            time_limit,
            max_per_owner,
            retention_days,
            graded,
            is_download,
            is_disposable,
            stores_permanently,
            delete_results,
            check_access,
            get_replacement_url,
        )
        return function

    return register_function


def register_periodic_task[F: Callable[[], object]](
    name: str, *, interval_seconds: float
) -> Callable[[F], F]:
    """Return a decorator that registers a function for one worker to call every `interval_seconds`.

    The function must be idempotent. `name` is the key of its `Schedule` row. Raises ValueError if `name` is
    already registered.
    """

    def register_function(function: F) -> F:
        if name in PERIODIC_TASKS:
            raise ValueError(f"A periodic task named {name!r} is already registered.")
        PERIODIC_TASKS[name] = PeriodicTask(function, interval_seconds)
        return function

    return register_function


def register_warm_up[F: Callable[[], object]](queue_name: QueueName) -> Callable[[F], F]:
    """Return a decorator that registers a function that the queue's workers call at start-up."""

    def register_function(function: F) -> F:
        WARM_UP_FUNCTIONS[queue_name].append(function)
        return function

    return register_function
