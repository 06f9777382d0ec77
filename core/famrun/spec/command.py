"""The commands of the command line: famrun's own, and those that plugins add."""

import attrs

BUILT_IN_COMMANDS = (
    "list",
    "show",
    "calibrate",
    "solve",
    "sweep",
    "run",
    "play",
    "serve",
    "replay",
    "explain",
    "report",
    "transcripts",
    "new",
    "check",
    "stoppable",
)


@attrs.frozen
class Command:
    """`target` names a Click command as `module:attribute`. It is imported only when it is used."""

    name: str
    help: str
    target: str
