"""An exception as pytest shows it, cut down to what a failure report needs."""

from typing import Any

import pytest

from famrun_cancel_anywhere.common import files, source


def short_traceback(error: BaseException) -> str:
    """The user's own frames, the library frame that raised, and the message."""
    info = pytest.ExceptionInfo.from_exception(error)
    with source.without_collections():
        return str(info.getrepr(style="short", chain=False, tbfilter=_own_and_last)).strip("\n")


def _own_and_last(info: pytest.ExceptionInfo[BaseException]) -> Any:
    entries = [it for it in info.traceback.filter(info) if not files.is_ours(str(it.path))]
    return info.traceback.filter(lambda it: it in entries[-1:] or files.is_users(str(it.path)))
