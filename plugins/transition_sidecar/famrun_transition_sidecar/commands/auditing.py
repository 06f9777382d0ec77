"""`famrun sidecar audit`: reading its files, and printing what it found."""

import bisect
import itertools
import json
import re
import textwrap
from pathlib import Path

import attrs
import click

from famrun import FamrunError, JSONObject, Schema, printable, read_json_lines
from famrun_transition_sidecar.audit import Audit, Finding, audit
from famrun_transition_sidecar.commands import options
from famrun_transition_sidecar.guard import FileRegistry
from famrun_transition_sidecar.guard.reading import for_audit
from famrun_transition_sidecar.schemas import AUDITED_LOG_ENTRY, AUDITED_RECEIPT

_SHOWN = 20
_SHAPES = {"receipts": AUDITED_RECEIPT, "log": AUDITED_LOG_ENTRY}
_CALLED = {"receipts": "receipts", "log": "resource log"}
_ENTRY_START = '{"kind"'


@click.command("audit")
@click.argument("receipts", type=options.FILE, callback=options.text_file)
@click.argument("resource_log", type=options.FILE, callback=options.text_file)
@click.option("--head", metavar="HASH", help="The last link that the receipts must have.")
@click.option("--journal", type=options.FILE, help="The guard's journal, to judge each decision.")
@click.option(
    "--registry",
    type=options.FILE,
    callback=options.text_file,
    help="With --journal: the file registry, to judge whether each pause was due.",
)
@options.as_json
def command(
    receipts: Path,
    resource_log: Path,
    head: str | None,
    journal: Path | None,
    registry: Path | None,
    as_json: bool,
) -> None:
    """Hold any sidecar's receipts against the operations' own log.

    \b
    Example:
      famrun sidecar audit receipts.jsonl resources.jsonl
      famrun sidecar audit receipts.jsonl resources.jsonl \\
        --journal journal.db --registry registry.json
    """
    if head is not None and not re.fullmatch("[0-9a-f]{64}", head := head.strip().lower()):
        raise FamrunError("--head is not a hash. Give all 64 hex digits.")
    if registry and not journal:
        raise click.UsageError("--registry is held against the journal. Add --journal FILE.")
    torn = _TornLines()
    issued = _read(receipts, "receipts")
    none_began = bool(issued) and all(each.get("ended_by") == "denial" for each in issued.values())
    absent = none_began and not resource_log.exists()
    log = {} if absent else _read(resource_log, "log", torn)
    if not (issued or log or journal or torn.fragments):
        raise FamrunError(f"{receipts} and {resource_log} are empty, so there is nothing to audit.")
    if misshapen := _misshapen("receipts", issued) + _misshapen("log", log):
        found = Audit(findings=misshapen, undecided=[], notes=[], head=None)
    else:
        decisions = for_audit(journal) if journal else None
        history = FileRegistry(registry).changes() if registry else None
        found = audit(issued, log, head=head, journal=decisions, history=history)
        found = attrs.evolve(found, undecided=[*found.undecided, *torn.never_made_good(log)])
    if absent:
        note = Finding(
            "observer", "log", 1, "There is no such file, so no operation logged a start."
        )
        found = attrs.evolve(found, notes=[*found.notes, note])
    verdict = "failed" if found.findings else "undecided" if found.undecided else "passed"
    unchecked = [] if journal else ["each admission and checkpoint (add --journal)"]
    unchecked += [] if registry else ["whether each pause was due (add --registry)"]
    if as_json:
        document = {"ok": verdict == "passed", "verdict": verdict, "unchecked": unchecked}
        click.echo(json.dumps(document | attrs.asdict(found), indent=2))
    else:
        _print(verdict, found, {"receipts": receipts, "log": resource_log, "journal": journal})
        click.echo(f"Receipts: {len(issued):,}. Log entries: {len(log):,}.")
        if unchecked:
            _wrapped(f"Not checked: {'; '.join(unchecked)}.", "")
    click.get_current_context().exit(0 if verdict == "passed" else 1)


class _TornLines:
    """Sets aside the entries that a full disk cut short, even where the next has run into one."""

    def __init__(self) -> None:
        self.fragments: dict[int, str] = {}

    def __call__(self, number: int, line: str) -> str:
        text = line.strip()
        if not text.startswith("{") or _is_json(text):
            return line
        start = text.rfind(_ENTRY_START)
        whole = text[start:] if start > 0 and _is_json(text[start:]) else ""
        fragment = text.removesuffix(whole)
        if not _ENTRY_START.startswith(fragment[: len(_ENTRY_START)]):
            return line
        self.fragments[number] = fragment
        return whole

    def never_made_good(self, log: dict[int, JSONObject]) -> list[Finding]:
        whole = sorted(map(json.dumps, log.values())) if self.fragments else []
        detail = "This entry was cut short, as by a full disk, and was never written again."
        return [
            Finding("schema", "log", number, detail, "The operation's own word on what it did.")
            for number, fragment in self.fragments.items()
            if not "".join(whole[(at := bisect.bisect_left(whole, fragment)) : at + 1]).startswith(
                fragment
            )
        ]


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def _read(path: Path, wanted: str, mend: _TornLines | None = None) -> dict[int, JSONObject]:
    """Another tool's file, or the other of the two, is the wrong input and no failed audit."""
    for _, found in itertools.islice(read_json_lines(path, strict=False, mend=mend), 1):
        keys = {name: shape["required"] for name, shape in _SHAPES.items()}
        like = [name for name in keys if 2 * len(found.keys() & keys[name]) > len(keys[name])]
        if like and wanted not in like:
            order = "Give the receipts first, and then the resource log."
            raise FamrunError(f"{path} holds the {_CALLED[like[0]]}. {order}")
        if not like:
            lacks = f"it holds no sidecar's {_CALLED[wanted]}"
            raise FamrunError(f"{path} is JSON Lines, but not famrun's: {lacks}.")
    return dict(read_json_lines(path, mend=mend))


def _misshapen(file: str, lines: dict[int, JSONObject]) -> list[Finding]:
    schema = Schema(_SHAPES[file])
    found = ((line, schema.violation(value)) for line, value in lines.items())
    return [
        Finding("schema", file, line, f"{violation}.") for line, violation in found if violation
    ]


def _print(verdict: str, found: Audit, paths: dict[str, Path | None]) -> None:
    head = f"Head: {found.head}" if found.head else "There is no receipt."
    headlines = {
        "passed": f"The audit passed. {head}",
        "failed": "The audit FAILED.",
        "undecided": "The audit is UNDECIDED: the files show no broken rule, but leave one open.",
    }
    click.echo(headlines[verdict])
    lines = [(each.check, each) for each in found.findings]
    lines += [("undecided", each) for each in found.undecided]
    lines += [("note", each) for each in found.notes]
    for kind, each in lines[:_SHOWN]:
        place = f"{'decision' if each.file == 'journal' else 'line'} {each.line}"
        click.echo(printable(f"  {paths[each.file]}, {place} ({kind}):"))
        _wrapped(each.detail, "    ")
        if each.settled_by:
            _wrapped(f"To settle it: {each.settled_by}", "    ")
    if len(lines) > _SHOWN:
        click.echo(f"  and {len(lines) - _SHOWN:,} more, which --json lists")


def _wrapped(text: str, indent: str) -> None:
    wrapper = textwrap.TextWrapper(
        80, indent, indent, break_long_words=False, break_on_hyphens=False
    )
    click.echo(wrapper.fill(printable(text)))
