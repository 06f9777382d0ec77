"""The hooks: one command, and one kind of record."""

from famrun import Command, RecordKind, hookimpl

TRIAL = RecordKind("trial", 1, "famrun_runtime_probe.reader:READER")


@hookimpl
def famrun_commands() -> list[Command]:
    about = 'Find out whether real runtimes stop when they say "cancelled".'
    return [Command("probe", about, "famrun_runtime_probe.command:probe")]


@hookimpl
def famrun_record_kinds() -> list[RecordKind]:
    return [TRIAL]
