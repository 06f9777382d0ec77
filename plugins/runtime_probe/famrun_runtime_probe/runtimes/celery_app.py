"""The Celery application of on_celery, for its client and its workers."""

import asyncio

from celery import Celery

from famrun_runtime_probe import run_operation
from famrun_runtime_probe.runtimes.tools import in_own_group

app = Celery("probe")


def _work(operation: str, own_group: bool) -> None:
    asyncio.run(in_own_group(operation)) if own_group else run_operation(operation)


work = app.task(_work)
# A task's `track_started` is the setting `task_track_started`, for that task alone.
tracked_work = app.task(_work, name="tracked_work", track_started=True)
