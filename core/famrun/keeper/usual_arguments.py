"""Reading the arguments of `famrun stoppable` without Click, which is slow to import.

This takes only what is well formed. Click gives the help, and explains every mistake.
"""

from . import GRACE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def read(arguments: list[str]) -> "dict[str, Any] | None":
    """The arguments for `command_line.run`, or None if Click should have a look."""
    options: dict[str, Any] = {"timeout": None, "grace": GRACE, "keep_background": False}
    words = list(arguments)
    while words and words[0].startswith("-") and (option := words.pop(0)) != "--":
        name, equals, value = option.partition("=")
        if option == "--keep-background":
            options["keep_background"] = True
        elif name in ("--timeout", "--grace") and (equals or words):
            try:
                options[name.removeprefix("--")] = float(value if equals else words.pop(0))
            except ValueError:
                return None
        else:
            return None
    if not words or mistake_in(options["timeout"], options["grace"]):
        return None
    return {"words": words, **options}


def mistake_in(timeout: float | None, grace: float) -> str | None:
    if timeout is not None and not timeout > 0:
        return "--timeout must be above 0. For no limit, leave it out."
    if not 0 <= grace < float("inf"):
        return "--grace must be a finite number of seconds from 0."
    return None
