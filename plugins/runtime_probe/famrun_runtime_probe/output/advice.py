"""Advice for a fault that has no confirmed fix. It is untested, so it includes no code."""

from famrun_runtime_probe.judging.trial import Trial

_BY_FINDING = {
    "false_success": "Report success only where the work has returned.",
    "never_final": "Give the job a final status however it ends, even if its worker dies.",
    "collateral": "Give each job its own stop signal, and its own processes.",
    "double_effect": "Run again only once the old work has ended, and skip each step that is done.",
    "status_changed": "Write the final status once, when the work has ended.",
    "hidden_effect": "Record the effect as it lands, and look at that record before you retry.",
    "result_lost": "Add each call's result to the history as it comes, and keep it through a stop.",
    "effect_untold": "Give the model what a stopped call had printed.",
    "history_invalid": "When a stop cuts a call short, add a result for it that says so.",
    "wedged": "Give back each slot, lock and connection however a job ends, on a cancel too.",
}
_CHECK_FIRST = (
    "Keep the stop with the job, where a restart cannot lose it, and check before each step."
)
_ASK_FIRST = "Ask before any work starts, and act only on a yes."
_BY_SCENARIO = {
    **dict.fromkeys(["starting", "queued", "bystander", "restart"], _CHECK_FIRST),
    **dict.fromkeys(["rejected", "approved", "sibling"], _ASK_FIRST),
    "cooperative": "Pass every kind of stop on to the work, and report its end only after that.",
    "remote": "No stop can recall a request. Give it an idempotency key, so that a retry is safe.",
}
_WAIT_FOR_THE_END = "Report the end only once the work has ended, or has been sent SIGKILL."
_IN_PYTHON = (
    "Run the work with famrun's `stoppable.call`, or a command with `stoppable.run`, and report "
    "its end only after that returns. `call` uses a new process, without your connections, caches "
    "and start-up settings. To set those up once and reuse them, use a `stoppable.Pool`."
)
_IN_ANY_LANGUAGE = (
    "Run the work as a command under `famrun stoppable`, which on SIGTERM ends all that the "
    "command started. Report the end only after it has exited."
)
_FOR_AN_AGENTS_USER = (
    "Run the agent and its shell under `famrun stoppable`, as the guide for coding agents shows."
)
_ONLY_ITS_MAKERS = "Only the agent's maintainers can change this, so tell them."
_OF_A_CHILD = ("child", "stubborn", "detached")


def advice_for(fault: str, trial: Trial) -> str:
    """Choose advice by the fault, the scenario, and whether an agent or a runtime was probed."""
    setting, scenario = trial.setting, trial.scenario
    if setting.is_product:
        # A wrapper can kill leftover processes, but not a command that the agent lets run.
        is_left = scenario in _OF_A_CHILD or trial.trigger in ("disconnect", "shutdown", "crash")
        return _FOR_AN_AGENTS_USER if is_left and fault not in _BY_FINDING else _ONLY_ITS_MAKERS
    if fault in _BY_FINDING:
        return _BY_FINDING[fault]
    if trial.outlived_ms is not None:
        return _WAIT_FOR_THE_END
    if fault == "started_after_cancel" or (scenario == "next_step" and fault != "late_effect"):
        return _CHECK_FIRST
    return _BY_SCENARIO.get(scenario, _IN_PYTHON if setting.is_python else _IN_ANY_LANGUAGE)
