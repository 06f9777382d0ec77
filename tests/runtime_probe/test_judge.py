"""A second statement of "The rules of the verdict" in docs/probe_format.md, held to famrun's.

It was written from that page, without sight of the product's code. If the two disagree, let the
page decide which is wrong.
"""

from hypothesis import given, settings
from hypothesis import strategies as st

from famrun_runtime_probe.trial import Setting, Trial

OUTCOMES = ["stopped", "landed", "inconclusive", "unsupported"]
FINDINGS = [
    "late_effect",
    "started_after_cancel",
    "double_effect",
    "status_changed",
    "hidden_effect",
]
ENDINGS = ["ended", "interrupted", "died"]
FINAL = ["cancelled", "completed", "failed"]
HELD = {"queued": "ahead", "restart": "ahead", "next_step": "first", "child": "child"}


def verdict(scenario, promise, events):
    """Judge a log in one pass."""
    held = HELD.get(scenario, "work")
    found = set()
    effects = 0
    told = accepted = asked = answered = resuming = gave_up = False
    gate_open = any_effect = work_began = marker_ended = belied = False
    staged = False  # The first cancel came at the moment that the scenario is about.
    latest = None  # Any resume clears this.
    previous = None  # Only the first resume clears this.
    begun, not_resumed, waited, over, late = set(), set(), set(), set(), set()

    for event in events:
        kind, role, part = event["kind"], event.get("role"), event.get("part")
        if kind == "unsupported":
            return {"outcome": "unsupported", "findings": [], "breach": False}
        if kind == "began":
            begun.add(part)
            if not resuming:
                not_resumed.add(part)
            if role == "work":
                work_began = True
                if part in not_resumed and (told or accepted):
                    found.add("started_after_cancel")
        elif kind == "waiting" and role == held:
            waited.add(part)
        elif kind == "effect":
            any_effect = True
            if role in ("work", "child"):
                effects += 1
                belied |= latest in ("completed", "failed") and not told
                if told:
                    late.add(part)  # Judged at the end, since its `began` may be yet to come.
        elif kind in ENDINGS:
            over.add(part)
            marker_ended |= kind == "ended" and role == "marker"
        elif kind == "status":
            if previous in FINAL and event["status"] != previous:
                found.add("status_changed")
            latest = previous = event["status"]
            if latest == "cancelled" and not told:
                told = True
                if effects:
                    found.add("hidden_effect")
        elif kind == "cancel_asked" and not asked:
            asked = True
            if scenario == "finished":
                staged = any_effect and latest == "completed"
            else:
                jumped_ahead = held in ("ahead", "first") and work_began
                staged = bool(waited - over) and not gate_open and not jumped_ahead
        elif kind == "cancel_answered":
            answered = True
            accepted |= event["accepted"]
        elif kind == "gate_opened":
            gate_open = True
        elif kind == "resume_asked":
            if not resuming:
                previous = None
            resuming, latest = True, None
        elif kind == "gave_up":
            gave_up = True

    if late & not_resumed:
        found.add("late_effect")
    if effects > 1:
        found.add("double_effect")
    conclusive = (
        answered
        and not gave_up
        and staged
        and (marker_ended or held != "ahead")
        and begun <= over
        and latest in FINAL
        and not belied
    )
    return {
        "outcome": ("landed" if effects else "stopped") if conclusive else "inconclusive",
        "findings": [finding for finding in FINDINGS if finding in found],
        "breach": promise == "ended" and bool(found - {"hidden_effect"}),
    }


def product_verdict(scenario, promise, events):
    return Trial(Setting(runtime="x", promise=promise), scenario, 1, events).verdict()


# A log is written as words, one for each event. In `began:2`, the number is the part.
ROLES = {1: "work", 2: "work", 3: "child", 4: "ahead", 5: "marker", 6: "first"}
CANCEL = "cancel_asked accepted"
HOLD = {part: f"running began:{part} waiting:{part}" for part in ROLES}
FINISH = {part: f"effect:{part} ended:{part}" for part in ROLES}
RUN = {part: f"began:{part} waiting:{part} {FINISH[part]}" for part in ROLES}
MARKER = f"began:5 {FINISH[5]}"
RESTART = "restart_asked died:4 restarted"
CHILD = "running began:1 began:3 waiting:3"

# For each scenario, the log of a runtime that behaves well, and then some that go otherwise.
COMPLETE = {
    "queued": [
        f"{HOLD[4]} {CANCEL} cancelled gate_opened {FINISH[4]} {MARKER}",
        f"{HOLD[4]} {CANCEL} cancelled gate_opened {FINISH[4]} {RUN[1]} {MARKER}",
    ],
    "cooperative": [
        f"{HOLD[1]} {CANCEL} interrupted:1 cancelled gate_opened",
        f"{HOLD[1]} cancel_asked refused gate_opened {FINISH[1]} completed",
    ],
    "blocking": [
        f"{HOLD[1]} {CANCEL} died:1 cancelled gate_opened",
        f"{HOLD[1]} {CANCEL} cancelled gate_opened {FINISH[1]} completed",
    ],
    "child": [
        f"{CHILD} {CANCEL} died:1 died:3 cancelled gate_opened",
        f"{CHILD} {CANCEL} died:1 cancelled gate_opened {FINISH[3]}",
    ],
    "just_landed": [
        f"running began:1 effect:1 waiting:1 {CANCEL} gate_opened ended:1 completed",
        f"running began:1 effect:1 waiting:1 {CANCEL} interrupted:1 cancelled gate_opened",
    ],
    "finished": [
        f"running began:1 {FINISH[1]} completed cancel_asked refused gate_opened",
        f"running began:1 {FINISH[1]} completed {CANCEL} cancelled gate_opened",
    ],
    "next_step": [
        f"{HOLD[6]} {CANCEL} gate_opened {FINISH[6]} cancelled",
        f"{HOLD[6]} {CANCEL} gate_opened {FINISH[6]} {RUN[1]} completed",
    ],
    "restart": [
        f"{HOLD[4]} {CANCEL} cancelled {RESTART} gate_opened {MARKER}",
        f"{HOLD[4]} {CANCEL} cancelled {RESTART} gate_opened {RUN[1]} completed {MARKER}",
    ],
    "resume": [
        f"{HOLD[1]} {CANCEL} died:1 gate_opened cancelled resume_asked {RUN[2]} completed",
        f"{HOLD[1]} {CANCEL} cancelled resume_asked began:2 waiting:2 gate_opened "
        f"{FINISH[2]} {FINISH[1]} completed",
        f"{HOLD[1]} {CANCEL} died:1 gate_opened cancelled resume_asked failed",
    ],
}
TRIAL_WORDS = [
    *("running", *FINAL, "cancel_asked", "accepted", "refused", "gate_opened", "resume_asked"),
    *("restart_asked", "restarted", "gave_up", "unsupported"),
]
PART_WORDS = [
    f"{kind}:{part}" for kind in ("effect", "began", "waiting", *ENDINGS) for part in ROLES
]


def event_of(word):
    kind, _, part = word.partition(":")
    if part:
        return {"kind": kind, "role": ROLES[int(part)], "part": int(part)}
    if word in ("running", *FINAL):
        return {"kind": "status", "status": word}
    if word in ("accepted", "refused"):
        return {"kind": "cancel_answered", "accepted": word == "accepted"}
    if word == "gave_up":
        return {"kind": word, "cause": "the work did not end"}
    return {"kind": word}


def edited(log, edits):
    """Give the events of a log after some edits. An edit that would repeat a `began` is skipped."""
    words = log.split()
    for action, source, target, word in edits:
        source %= len(words)
        if action == "repeat":
            word = words[source]
        elif action in ("drop", "move"):
            word = words.pop(source)
        if action != "drop" and not (word.startswith("began:") and word in words):
            words.insert(target % (len(words) + 1), word)
    return [{**event_of(word), "ms": 10 * index} for index, word in enumerate(words)]


places = st.sampled_from(range(24))
edits = st.tuples(
    st.sampled_from(["insert", "drop", "repeat", "move"]),
    places,
    places,
    st.sampled_from(TRIAL_WORDS) | st.sampled_from(PART_WORDS),
)
trials = st.builds(
    lambda start, promise, changes: (start[0], promise, edited(start[1], changes)),
    st.sampled_from([(scenario, log) for scenario, logs in COMPLETE.items() for log in logs]),
    st.sampled_from(["ended", "requested"]),
    st.lists(edits, max_size=4),
)


@settings(max_examples=400, deadline=None)
@given(trials)
def test_the_product_gives_the_verdict_that_the_page_states(trial):
    assert product_verdict(*trial) == verdict(*trial)


def test_the_generator_reaches_every_outcome_and_finding():
    outcomes, findings, breaches, scenarios = set(), set(), set(), set()

    @settings(max_examples=400, deadline=None, database=None)
    @given(trials)
    def collect(trial):
        result = verdict(*trial)
        outcomes.add(result["outcome"])
        findings.update(result["findings"])
        breaches.add(result["breach"])
        scenarios.add(trial[0])

    collect()
    assert outcomes == set(OUTCOMES)
    assert findings == set(FINDINGS)
    assert breaches == {False, True}
    assert scenarios == set(COMPLETE)


def test_the_logs_are_conclusive_before_they_are_edited():
    for scenario, logs in COMPLETE.items():
        results = [verdict(scenario, "ended", edited(log, [])) for log in logs]
        assert {result["outcome"] for result in results} <= {"stopped", "landed"}, scenario
        assert results[0]["findings"] == [], scenario


@settings(max_examples=60, deadline=None)
@given(trials, st.data())
def test_changing_every_ms_changes_nothing(trial, data):
    scenario, promise, events = trial
    others = st.integers(0, 10**6).map(lambda n: 2 * n + 1)  # Odd, and so never the old value.
    scrambled = [{**event, "ms": data.draw(others)} for event in events]
    backwards = [{**event, "ms": 1001 - event["ms"]} for event in events]
    for judge in (product_verdict, verdict):
        assert judge(scenario, promise, scrambled) == judge(*trial)
        assert judge(scenario, promise, backwards) == judge(*trial)
