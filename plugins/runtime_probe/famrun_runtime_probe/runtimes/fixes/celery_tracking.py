"""Make each task with `tracked_task`.

An idle worker can then see that another worker has started the task.
"""

from collections.abc import Callable
from typing import Any

from celery import Celery


def tracked_task(app: Celery, function: Callable[..., Any], name: str) -> Any:
    return app.task(function, name=name, track_started=True)
