"""The keeper: a small process that starts one command, and outlives all that the command starts.

Its owner asks for a stop over a channel. The keeper answers with one report, when nothing is
left. `service` is the keeper of a call from Python, and `command_line` that of `famrun stoppable`.

Every command waits for a keeper to start. So this package also runs apart from famrun, and imports
as little as it can: `signal` and `typing` would each add a third to its time.
"""

GRACE = 0.5
"""The default seconds between SIGTERM and SIGKILL."""
