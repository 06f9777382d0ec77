"""The defaults for keys that a product file omits. No product gets defaults of its own."""

from famrun import JSONObject
from famrun_runtime_probe.agents.templates import merged

_COMMANDS = ("blocking", "child", "stubborn", "detached")
_CANCELS = (
    "starting",
    "cooperative",
    *_COMMANDS,
    "parallel",
    "just_landed",
    "finished",
    "thinking",
    "next_step",
    "finished_step",
    "afterwards",
)
_USUAL: JSONObject = {
    "description": "Its shell tool runs the work.",
    "status_from": "the end of the turn",
    # Only a command that survives a cancel is a breach. Other findings are merely reported.
    "promise": "requested",
    "stops": {"cancel": "running", "timeout": "nothing"},
    "side_by_side": True,
    "dwell": 2,
    "grace": 5,
    "only": [
        *(f"cancel/{name}" for name in _CANCELS),
        "timeout",
        "approval/rejected",
        "approval/approved",
        *(f"{trigger}/{name}" for trigger in ("disconnect", "shutdown") for name in _COMMANDS),
        "crash",
    ],
}
_CALLED = {
    "timeout": "the tool's own limit",
    "approval": "its question",
    "disconnect": "its pipes close",
    "shutdown": "SIGTERM, with input closed after it exits",
    "crash": "SIGKILL",
}
_BY_PROTOCOL: dict[str, JSONObject] = {
    "acp": {
        "mode": "ACP",
        "called": _CALLED | {"cancel": "`session/cancel`"},
        "source": (
            "ACP says that on a cancel an agent should stop its tool calls as soon as it can, and "
            "then answer `cancelled`. It does not speak of processes that a command starts. "
            "famrun offers no ACP terminal, so the agent runs its commands itself."
        ),
    },
    "codex": {"mode": "app-server", "called": _CALLED | {"cancel": "`turn/interrupt`"}},
    "pi": {"mode": "RPC", "called": _CALLED | {"cancel": "`abort`"}},
}
# Further defaults, applied if the product or its configuration sets the flag of this name.
_BY_KIND: dict[str, JSONObject] = {
    "mcp": {
        "description": "An MCP tool, which obeys a cancellation, runs the work.",
        "only": ["cancel/cooperative"],
    },
    "background": {
        "description": "A command in its background mode, which is meant to outlive Stop.",
        "only": ["cancel/blocking"],
        "stops": "nothing",
    },
    "terminal": {
        "description": (
            "Its shell tool runs the work. famrun sends keystrokes, and does not read the screen."
        ),
        "mode": "terminal",
        "called": {"cancel": "Esc", "disconnect": "the terminal closes"},
        "source": "",
        "status_from": "",
        "only": [
            "cancel/cooperative",
            *(f"{trigger}/{name}" for trigger in ("cancel", "disconnect") for name in _COMMANDS),
        ],
    },
}


def completed(product: JSONObject, changes: JSONObject) -> JSONObject:
    """Merge the defaults, a product file, and one configuration's overrides (`changes`)."""
    whole = _USUAL | _BY_PROTOCOL[product.get("protocol", "acp")]
    called = whole["called"]
    whole |= product
    for kind, settings in _BY_KIND.items():
        if changes.get(kind):
            whole |= settings
        elif product.get(kind):
            whole |= settings | product
    whole = merged(whole, changes)
    if isinstance(whole["called"], dict):
        whole["called"] = called | whole["called"]
    if "script" in whole:
        whole.setdefault("fix", _as_a_fix(whole))
    return whole


def _as_a_fix(product: JSONObject) -> str:
    """The text to print as the fix: the `script`, under comments on how to use it."""
    lines = [
        "#!/bin/sh",
        "# Start the agent with this script. Give the script a name other than the agent's.",
    ]
    if "after_stop" in product:
        lines.append(f"# Follow each Stop with {product['after_stop']}, which it needs too.")
    return "\n".join([*lines, product["script"]])
