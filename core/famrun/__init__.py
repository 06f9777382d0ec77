"""famrun tests whether an agent, or the runtime that guards it, stops what it asks to stop.

The names here are the public API. Everything in the submodules is private.
"""

import importlib

# Not from `typing`: a Ctrl-C during that slow import would come before the command line is ready.
TYPE_CHECKING = False

# Every command imports this module, and so does every user of `stoppable`. Names load when used.
_LAZY = {
    "adapters.extras": ["inspect_tools", "make_env"],
    "checks.calibration": ["Calibration", "calibrate"],
    "checks.run": ["assert_checks_pass", "check"],
    "common.chain": ["GENESIS", "chain", "digest", "seal"],
    "common.errors": ["FamrunError"],
    "common.files": ["read_json", "read_text", "write_atomically"],
    "common.schema": ["Schema", "closed_object"],
    "common.strict_json": ["JSONObject"],
    "common.text": ["printable"],
    "common.toml": ["read_toml"],
    "contracts.selection": ["get_contract"],
    "episodes.episode": ["Episode"],
    "episodes.program": ["Program"],
    "plugins.discovery": ["load", "load_catalog"],
    "records.files": ["write_record"],
    "records.lines": ["read_json_lines"],
    "reports.pages": ["html_page"],
    "runs.run": ["run"],
    "runs.suites": ["generate_suite"],
    "scoring.comparisons": ["compare"],
    "scoring.scorer": ["score"],
    "scoring.stored": ["read_others", "read_results", "replay"],
    "scoring.summarising": ["summarise"],
    "scoring.summary": ["Summary"],
    "solver.optimum": ["Optimum", "solve"],
    "solver.search": ["OverBudget"],
    "spec.actions": ["Action", "Tool"],
    "spec.command": ["Command"],
    "spec.contract": ["Contract", "Variant"],
    "spec.display": ["Display", "Span"],
    "spec.family": ["Family", "Step", "Verifier"],
    "spec.hooks": ["hookimpl"],
    "spec.kinds": ["OtherRecord", "Reader", "RecordKind", "Shown"],
    "spec.levels": ["Levels", "Pick"],
    "spec.loaded": ["LoadedFamily"],
    "spec.parts": ["Parts"],
    "spec.policy": ["Expectation", "Play", "Policy"],
    "spec.record": ["Mismatch", "Record", "Settlement", "Transcript", "Turn"],
    "spec.result": ["Breakdown", "Choice", "Result", "Unscored", "Verdict"],
    "spec.scoring": ["Costs", "Criteria", "Failure", "Judgement"],
    "sweeps.run": ["sweep"],
    "training.chat": ["Chat"],
}

if TYPE_CHECKING:
    from famrun import stoppable
    from famrun.adapters.extras import inspect_tools, make_env
    from famrun.checks.calibration import Calibration, calibrate
    from famrun.checks.run import assert_checks_pass, check
    from famrun.common.chain import GENESIS, chain, digest, seal
    from famrun.common.errors import FamrunError
    from famrun.common.files import read_json, read_text, write_atomically
    from famrun.common.schema import Schema, closed_object
    from famrun.common.strict_json import JSONObject
    from famrun.common.text import printable
    from famrun.common.toml import read_toml
    from famrun.contracts.selection import get_contract
    from famrun.episodes.episode import Episode
    from famrun.episodes.program import Program
    from famrun.plugins.discovery import load, load_catalog
    from famrun.records.files import write_record
    from famrun.records.lines import read_json_lines
    from famrun.reports.pages import html_page
    from famrun.runs.run import run
    from famrun.runs.suites import generate_suite
    from famrun.scoring.comparisons import compare
    from famrun.scoring.scorer import score
    from famrun.scoring.stored import read_others, read_results, replay
    from famrun.scoring.summarising import summarise
    from famrun.scoring.summary import Summary
    from famrun.solver.optimum import Optimum, solve
    from famrun.solver.search import OverBudget
    from famrun.spec.actions import Action, Tool
    from famrun.spec.command import Command
    from famrun.spec.contract import Contract, Variant
    from famrun.spec.display import Display, Span
    from famrun.spec.family import Family, Step, Verifier
    from famrun.spec.hooks import hookimpl
    from famrun.spec.kinds import OtherRecord, Reader, RecordKind, Shown
    from famrun.spec.levels import Levels, Pick
    from famrun.spec.loaded import LoadedFamily
    from famrun.spec.parts import Parts
    from famrun.spec.policy import Expectation, Play, Policy
    from famrun.spec.record import Mismatch, Record, Settlement, Transcript, Turn
    from famrun.spec.result import Breakdown, Choice, Result, Unscored, Verdict
    from famrun.spec.scoring import Costs, Criteria, Failure, Judgement
    from famrun.sweeps.run import sweep
    from famrun.training.chat import Chat
else:

    def __getattr__(name: str) -> object:
        if name == "stoppable":
            return importlib.import_module("famrun.stoppable")
        for module, names in _LAZY.items():
            if name in names:
                globals()[name] = getattr(importlib.import_module(f"famrun.{module}"), name)
                return globals()[name]
        raise AttributeError(f"module 'famrun' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__


__all__ = [
    "GENESIS",
    "Action",
    "Breakdown",
    "Calibration",
    "Chat",
    "Choice",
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
    "Levels",
    "LoadedFamily",
    "Mismatch",
    "Optimum",
    "OtherRecord",
    "OverBudget",
    "Parts",
    "Pick",
    "Play",
    "Policy",
    "Program",
    "Reader",
    "Record",
    "RecordKind",
    "Result",
    "Schema",
    "Settlement",
    "Shown",
    "Span",
    "Step",
    "Summary",
    "Tool",
    "Transcript",
    "Turn",
    "Unscored",
    "Variant",
    "Verdict",
    "Verifier",
    "assert_checks_pass",
    "calibrate",
    "chain",
    "check",
    "closed_object",
    "compare",
    "digest",
    "generate_suite",
    "get_contract",
    "hookimpl",
    "html_page",
    "inspect_tools",
    "load",
    "load_catalog",
    "make_env",
    "printable",
    "read_json",
    "read_json_lines",
    "read_others",
    "read_results",
    "read_text",
    "read_toml",
    "replay",
    "run",
    "score",
    "seal",
    "solve",
    "stoppable",
    "summarise",
    "sweep",
    "write_atomically",
    "write_record",
]
