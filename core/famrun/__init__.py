"""famrun tests whether an agent, or the runtime that guards it, stops what it asks to stop.

The names here are the public API. Everything in the submodules is private.
"""

import importlib
from typing import TYPE_CHECKING

from famrun.common.chain import GENESIS, digest, seal
from famrun.common.errors import FamrunError
from famrun.common.schema import closed_object
from famrun.common.strict_json import JSONObject, printable
from famrun.spec.actions import Action, Tool
from famrun.spec.command import Command
from famrun.spec.contract import Contract, Variant
from famrun.spec.display import Display, Span
from famrun.spec.family import Family, Step, Verifier
from famrun.spec.hooks import hookimpl
from famrun.spec.loaded import LoadedFamily
from famrun.spec.policy import Expectation, Play, Policy
from famrun.spec.record import Mismatch, Record, Settlement, Transcript
from famrun.spec.result import Result, Unscored, Verdict
from famrun.spec.scoring import Costs, Criteria, Failure, Judgement

# Every command imports this module, so the engines and jobs wait until they are asked for.
_LAZY = {
    "Episode": "episodes.episode",
    "read_json": "common.files",
    "write_atomically": "common.files",
    "load": "plugins.discovery",
    "load_catalog": "plugins.discovery",
    "Program": "episodes.programs",
    "read_json_lines": "records.lines",
    "write_record": "records.files",
    "OverBudget": "solver.search",
    "Calibration": "checks.calibration",
    "calibrate": "checks.calibration",
    "assert_checks_pass": "checks.run",
    "check": "checks.run",
    "Optimum": "solver.optimum",
    "solve": "solver.optimum",
    "replay": "scoring.stored",
    "run": "runs.run",
    "score": "scoring.scorer",
    "get_contract": "contracts.selection",
    "generate_suite": "runs.suites",
    "sweep": "sweeps.run",
}

if TYPE_CHECKING:
    from famrun.checks.calibration import Calibration, calibrate
    from famrun.checks.run import assert_checks_pass, check
    from famrun.common.files import read_json, write_atomically
    from famrun.contracts.selection import get_contract
    from famrun.episodes.episode import Episode
    from famrun.episodes.programs import Program
    from famrun.plugins.discovery import load, load_catalog
    from famrun.records.files import write_record
    from famrun.records.lines import read_json_lines
    from famrun.runs.run import run
    from famrun.runs.suites import generate_suite
    from famrun.scoring.scorer import score
    from famrun.scoring.stored import replay
    from famrun.solver.optimum import Optimum, solve
    from famrun.solver.search import OverBudget
    from famrun.sweeps.run import sweep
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
