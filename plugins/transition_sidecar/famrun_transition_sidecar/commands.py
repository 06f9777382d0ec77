"""`famrun sidecar`: the operator's commands. This module is imported only when they are used."""

import itertools
import json
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

import attrs
import click
from jsonschema import Draft202012Validator

from famrun import FamrunError, JSONObject, printable, read_json_lines, write_atomically
from famrun_transition_sidecar.audit.checks import Audit, Finding, audit
from famrun_transition_sidecar.guard.file_registry import FileRegistry
from famrun_transition_sidecar.guard.journal import exported
from famrun_transition_sidecar.guard.registry import Root
from famrun_transition_sidecar.receipts import HALT_TRIGGERS, RECEIPT
from famrun_transition_sidecar.schemas import AUDITED_LOG_ENTRY

_FINDINGS_SHOWN = 20


def _text_file(context: object, parameter: object, path: Path) -> Path:
    """The advice for any other file that is not text, to save it as UTF-8, would ruin a journal."""
    if path.is_file():
        with path.open("rb") as file:
            if file.read(16) == b"SQLite format 3\0":
                raise FamrunError(
                    f"{path} is a journal. Only `famrun sidecar export` reads one; the other "
                    "commands take a registry, or exported receipts."
                )
    return path


_file = click.Path(dir_okay=False, path_type=Path)
_registry = click.argument(
    "registry", type=_file, callback=lambda *given: FileRegistry(_text_file(*given))
)
_as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
_trigger = click.Choice(HALT_TRIGGERS)


@click.group()
def sidecar() -> None:
    """Operate a guard's registry, and export and audit its receipts.

    \b
    Example:
      famrun sidecar revoke registry.json
    """


@sidecar.command()
@_registry
@click.option(
    "--version",
    type=click.IntRange(1, 2**52),
    default=1,
    metavar="N",
    help="To replace a lost registry, give a version above any that it had.",
)
@_as_json
def init(registry: FileRegistry, version: int, as_json: bool) -> None:
    """Create a registry with no halt in force.

    \b
    Example:
      famrun sidecar init registry.json
    """
    _print_root(registry.create(version), as_json)


@sidecar.command()
@_registry
@click.option("--trigger", type=_trigger, default="revocation", show_default=True)
@_as_json
def revoke(registry: FileRegistry, trigger: str, as_json: bool) -> None:
    """Put a halt in force. Each guard sees it at its next boundary.

    \b
    Example:
      famrun sidecar revoke registry.json --trigger anomaly
    """
    _print_root(registry.revoke(trigger), as_json)


@sidecar.command()
@_registry
@click.option("--trigger", type=_trigger, help="[default: every halt]")
@_as_json
def clear(registry: FileRegistry, trigger: str | None, as_json: bool) -> None:
    """Lift halts. A paused guard stays paused until it is resumed.

    \b
    Example:
      famrun sidecar clear registry.json
    """
    _print_root(registry.clear(trigger), as_json)


@sidecar.command()
@_registry
@_as_json
def status(registry: FileRegistry, as_json: bool) -> None:
    """Show the halts in force.

    \b
    Example:
      famrun sidecar status registry.json
    """
    _print_root(registry.read(), as_json)


@sidecar.command()
@click.argument("journal", type=_file)
@click.option("--out", type=_file, help="[default: standard output]")
@click.option("--force", is_flag=True, help="Replace a file that has other content.")
def export(journal: Path, out: Path | None, force: bool) -> None:
    """Write a journal's receipts as JSON Lines.

    \b
    Example:
      famrun sidecar export journal.db --out receipts.jsonl
    """
    if out is None:
        for line in exported(journal):
            click.echo(line, nl=False)
    elif out.exists() and journal.exists() and out.samefile(journal):
        raise FamrunError("--out is the journal itself. Choose another file.")
    else:
        write_atomically(out, exported(journal), force=force)


@sidecar.command("audit")
@click.argument("receipts", type=_file, callback=_text_file)
@click.argument("resource_log", type=_file)
@click.option("--head", metavar="HASH", help="The last link that the receipts must have.")
@_as_json
def audit_command(receipts: Path, resource_log: Path, head: str | None, as_json: bool) -> None:
    """Hold any sidecar's receipts against the operations' own log.

    \b
    Example:
      famrun sidecar audit receipts.jsonl resources.jsonl
    """
    if head is not None and not re.fullmatch("[0-9a-f]{64}", head := head.strip().lower()):
        raise FamrunError("--head is not a hash. Give all 64 hex digits.")
    issued, log = _read(receipts, "receipts"), _read(resource_log, "resource log")
    if not issued and not log:
        raise FamrunError(f"{receipts} and {resource_log} are empty, so there is nothing to audit.")
    misshapen = _misshapen("receipts", issued, RECEIPT) + _misshapen("log", log, AUDITED_LOG_ENTRY)
    found = Audit(misshapen, [], None) if misshapen else audit(issued, log, head)
    if as_json:
        document = {"ok": not found.findings, **attrs.asdict(found)}
        click.echo(json.dumps(document, indent=2))
    else:
        _print_audit(found, {"receipts": receipts, "log": resource_log})
        click.echo(f"Receipts: {len(issued):,}. Log entries: {len(log):,}.")
    click.get_current_context().exit(1 if found.findings else 0)


def _read(path: Path, wanted: str) -> dict[int, JSONObject]:
    """Another tool's file, or the other of the two, is the wrong input and no failed audit."""
    kinds = {"receipts": RECEIPT, "resource log": AUDITED_LOG_ENTRY}
    for _, first in itertools.islice(read_json_lines(path, strict=False), 1):
        shared = {name: len(first.keys() & kinds[name]["properties"]) for name in kinds}
        like = [name for name in kinds if 2 * shared[name] > len(kinds[name]["properties"])]
        if wanted not in like:
            raise FamrunError(
                f"{path} holds the {like[0]}. Give the receipts first, and then the resource log."
                if like
                else f"{path} is JSON Lines, but not famrun's: it holds no sidecar's {wanted}."
            )
    return dict(read_json_lines(path))


def _misshapen(file: str, lines: dict[int, JSONObject], schema: JSONObject) -> list[Finding]:
    validator = Draft202012Validator(schema)
    return [
        Finding("schema", file, line, f"{error.json_path}: {error.message[:200]}.")
        for line, value in lines.items()
        if (error := next(validator.iter_errors(value), None))
    ]


def _print_audit(found: Audit, paths: dict[str, Path]) -> None:
    head = f"Head: {found.head}" if found.head else "There is no receipt."
    click.echo("The audit FAILED." if found.findings else f"The audit passed. {head}")
    lines = [(each.check, each) for each in found.findings] + [
        ("note", each) for each in found.notes
    ]
    for kind, each in lines[:_FINDINGS_SHOWN]:
        click.echo(printable(f"  {paths[each.file]}, line {each.line} ({kind}): {each.detail}"))
    if len(lines) > _FINDINGS_SHOWN:
        click.echo(f"  and {len(lines) - _FINDINGS_SHOWN:,} more, which --json lists")


def _print_root(root: Root, as_json: bool) -> None:
    if as_json:
        click.echo(json.dumps({"version": root.version, "halts": root.halts}, indent=2))
        return
    halts = (f"{trigger} since {_when(at)}" for trigger, at in root.halts.items())
    click.echo(f"Version {root.version}: {', '.join(halts) or 'no halt is in force'}.")


def _when(tick: int) -> str:
    try:
        return f"{datetime.fromtimestamp(0, UTC) + timedelta(milliseconds=tick):%F %T} UTC"
    except OverflowError:
        return f"tick {tick}"
