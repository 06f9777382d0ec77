"""Adds each file in the `contracts` folder to transition_sidecar."""

from collections.abc import Iterator
from pathlib import Path

from famrun import hookimpl


@hookimpl
def famrun_timing_contracts(family: str) -> Iterator[Path]:
    if family == "transition_sidecar":
        yield from Path(__file__).with_name("contracts").glob("[!.]*.toml")
