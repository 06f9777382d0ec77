"""famrun tests whether an agent, or the runtime that guards it, stops what it asks to stop.

The names here are the public API. Everything in the submodules is private.
"""

import importlib
from typing import TYPE_CHECKING

from famrun.model.actions import Action, Tool
from famrun.model.chain import GENESIS, digest, seal
from famrun.model.command import Command
from famrun.model.contract import Contract, Variant
from famrun.model.display import Display, Span
from famrun.model.errors import FamrunError
from famrun.model.family import Family, Step, Verifier
from famrun.model.hookspecs import hookimpl
from famrun.model.loaded import LoadedFamily
from famrun.model.plain import JSONObject, printable
from famrun.model.policy import Expectation, Play, Policy
from famrun.model.record import Mismatch, Record, Settlement, Transcript
from famrun.model.result import Result, Unscored, Verdict
from famrun.model.schema import closed_object
from famrun.model.scoring import Costs, Criteria, Failure, Judgement

# Every command imports this module, so the engines and jobs wait until they are asked for.
_LAZY = {
    "Episode": "engine.episode",
    "read_json": "engine.files",
    "write_atomically": "engine.files",
    "load": "engine.plugins",
    "load_catalog": "engine.plugins",
    "Program": "engine.process",
    "read_json_lines": "engine.receipt_lines",
    "write_record": "engine.record_files",
    "OverBudget": "engine.solver",
    "Calibration": "jobs.calibration",
    "calibrate": "jobs.calibration",
    "assert_checks_pass": "jobs.checks",
    "check": "jobs.checks",
    "Optimum": "jobs.optimum",
    "solve": "jobs.optimum",
    "replay": "jobs.replays",
    "run": "jobs.runs",
    "score": "jobs.scoring",
    "get_contract": "jobs.selection",
    "generate_suite": "jobs.suites",
    "sweep": "jobs.sweeps",
}

if TYPE_CHECKING:
    from famrun.engine.episode import Episode
    from famrun.engine.files import read_json, write_atomically
    from famrun.engine.plugins import load, load_catalog
    from famrun.engine.process import Program
    from famrun.engine.receipt_lines import read_json_lines
    from famrun.engine.record_files import write_record
    from famrun.engine.solver import OverBudget
    from famrun.jobs.calibration import Calibration, calibrate
    from famrun.jobs.checks import assert_checks_pass, check
    from famrun.jobs.optimum import Optimum, solve
    from famrun.jobs.replays import replay
    from famrun.jobs.runs import run
    from famrun.jobs.scoring import score
    from famrun.jobs.selection import get_contract
    from famrun.jobs.suites import generate_suite
    from famrun.jobs.sweeps import sweep
else:

    def __getattr__(name: str) -> object:
        if name not in _LAZY:
            raise AttributeError(f"module 'famrun' has no attribute {name!r}")
        return getattr(importlib.import_module(f"famrun.{_LAZY[name]}"), name)

    def __dir__() -> list[str]:
        return __all__


__all__ = [
    "GENESIS",
    "Action",
    "Calibration",
    "Command",
    "Contract",
    "Costs",
    "Criteria",
    "Display",
    "Episode",
    "Expectation",
    "Failure",
    "Family",
    "FamrunError",
    "JSONObject",
    "Judgement",
    "LoadedFamily",
    "Mismatch",
    "Optimum",
    "OverBudget",
    "Play",
    "Policy",
    "Program",
    "Record",
    "Result",
    "Settlement",
    "Span",
    "Step",
    "Tool",
    "Transcript",
    "Unscored",
    "Variant",
    "Verdict",
    "Verifier",
    "assert_checks_pass",
    "calibrate",
    "check",
    "closed_object",
    "digest",
    "generate_suite",
    "get_contract",
    "hookimpl",
    "load",
    "load_catalog",
    "printable",
    "read_json",
    "read_json_lines",
    "replay",
    "run",
    "score",
    "seal",
    "solve",
    "sweep",
    "write_atomically",
    "write_record",
]
