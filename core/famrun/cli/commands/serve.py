"""`famrun serve`."""

import contextlib
from pathlib import Path

import click

from famrun.cli import options
from famrun.cli.framings import prepared
from famrun.cli.terminal import output, warn
from famrun.common.errors import needing_extra
from famrun.common.files import require_writable
from famrun.contracts.plans import plan_run
from famrun.episodes.episode import Episode
from famrun.runs.dealing import Dealer
from famrun.spec.contract import Contract
from famrun.spec.loaded import LoadedFamily


@click.command("serve")
@options.family_and_contracts(own_only=True)
@click.option(
    "--out",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Keep the records here, and resume from those that it has.",
)
@click.option("--name", help="What records call the subject. [default: what the client says]")
@click.option("--world", help="[default: every world, hidden]")
@options.arm
@options.framing
@options.draws
def command(
    family: LoadedFamily,
    contracts: list[Contract],
    out: Path,
    name: str | None,
    world: str | None,
    arm: str | None,
    framing: str | None,
    draws: int,
    seed: int | None,
) -> None:
    """Serve episodes to an MCP client, over stdio.

    \b
    Example:
      famrun serve FAMILY --out runs/mcp --name my-agent
    """
    with needing_extra("mcp"):
        from famrun.adapters.mcp import Episodes
    # The dealer waits for the client's name, which is too late to refuse an option.
    Episode(
        family,
        contracts[0],
        world or next(iter(contracts[0].prior)),
        subject="-" if name is None else name,
        arm=arm,
    )
    plan_run(family, contracts, [world] if world else [], [arm], 1, draws, seed)
    [words] = prepared(family, [framing], contracts, [family.arm(arm)])
    require_writable(out)

    def dealer_for(client: str) -> Dealer:
        return Dealer(
            family,
            contracts,
            subject=name or client,
            arm=arm,
            world=world,
            folder=out,
            draws=draws,
            seed=seed,
            framing=words,
        )

    with contextlib.redirect_stdout(output()):
        finished = Episodes(family, words, dealer_for, warn).serve()
    click.get_current_context().exit(0 if finished else 1)
