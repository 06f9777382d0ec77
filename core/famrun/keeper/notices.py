"""What the keeper and `famrun stoppable` tell the user on standard error."""

import os


def waiting_for(commands: list[str]) -> str:
    heading = "famrun stoppable is waiting for these, which seem to be reading the output:"
    advice = "If one is meant to run on, give it its input from a file, or `< /dev/null`."
    return "\n".join([heading, *(f"  {printable(command)}" for command in commands), advice])


def what_was_ended(count: int, commands: tuple[str, ...]) -> str:
    what = "1 process" if count == 1 else f"{count} processes"
    lines = [f"famrun stoppable ended {what} that the command had left running:"]
    lines += [f"  {printable(command)}" for command in commands]
    if count > len(commands):
        lines.append(f"  and {count - len(commands)} more")
    return "\n".join([*lines, "To leave such processes running, give famrun --keep-background."])


def printable(text: str) -> str:
    from famrun.common import escaping  # Imported late, because it is rarely needed.

    return escaping.printable(text)


def say(text: str, descriptor: int = 2) -> None:
    write(descriptor, os.fsencode(f"{text}\n"))


def write(descriptor: int, data: bytes) -> None:
    """Write to a descriptor, and ignore errors such as a pipe whose reader has gone."""
    try:
        os.write(descriptor, data)
    except OSError:
        return
