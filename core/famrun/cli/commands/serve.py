"""`famrun serve`."""

from pathlib import Path

import click

from famrun.cli import options
from famrun.cli.terminal import warn
from famrun.common.errors import needing_extra
from famrun.common.files import require_writable
from famrun.runs.dealing import draw_episode, write_as_next_repeat
from famrun.spec.contract import Contract
from famrun.spec.loaded import LoadedFamily
from famrun.spec.record import Record


@click.command("serve")
@options.family_and_contracts(own_only=True)
@click.option(
    "--out",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Write the episode's record here.",
)
@click.option(
    "--name", default="mcp client", show_default=True, help="What records call the subject."
)
@options.drawn_world
@options.arm
def command(
    family: LoadedFamily,
    contracts: list[Contract],
    out: Path,
    name: str,
    world: str | None,
    arm: str | None,
) -> None:
    """Serve one episode to an MCP client, over stdio.

    \b
    Example:
      famrun serve FAMILY --out runs/mcp --name my-agent
    """
    with needing_extra("mcp"):
        from famrun.adapters.mcp import serve
    require_writable(out)
    aborted = []

    def keep(record: Record) -> None:
        warn(f"Wrote {write_as_next_repeat(record, out)}")
        aborted.append(record.aborted)

    serve(draw_episode(family, contracts, subject=name, arm=arm, world=world, folder=out), keep)
    click.get_current_context().exit(1 if any(aborted) else 0)
