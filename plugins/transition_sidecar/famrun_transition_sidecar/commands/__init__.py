"""`famrun sidecar`: the operator's commands. They are imported only when they are used."""

import click

from famrun_transition_sidecar.commands import auditing, operate


@click.group(commands=[*operate.COMMANDS, auditing.command])
def sidecar() -> None:
    """Operate a guard and its registry, and export and audit its receipts.

    \b
    Example:
      famrun sidecar revoke registry.json
    """
