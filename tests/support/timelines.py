"""Random timelines for transition_sidecar, crowded so that things often share a tick."""

from hypothesis import strategies as st

from famrun_transition_sidecar import Call, Halt, Restore, Rollback, Timing

_tick = st.integers(0, 20)
IDS = ["A", "B", "é\u2028", "__proto__", "😀", "F"]


@st.composite
def _call(draw, call_id):
    duration = draw(st.integers(1, 12))
    if draw(st.booleans()):
        return Call(call_id, "FINISH_THEN_STOP", draw(_tick), duration)
    offsets = sorted(offset for offset in draw(st.sets(st.integers(1, 9))) if offset < duration)
    return Call(call_id, "STOP_AT_CHECKPOINT", draw(_tick), duration, tuple(offsets))


@st.composite
def _halt(draw):
    at, lasts = draw(_tick), draw(st.sampled_from([1, 2, 3, 4, 6, None]))
    trigger = draw(st.sampled_from(["anomaly", "revocation", "expiry"]))
    return Halt(trigger, at, lasts and at + lasts)


def _tuples(items, most):
    return st.lists(items, max_size=most).map(tuple)


halts = _tuples(_halt(), 4)
_restore = st.builds(
    Restore,
    st.integers(0, 30),
    st.sampled_from(["evidence", "exemption"]),
    st.sampled_from([("re-grant",), ("a", "b"), ()]),
    st.sampled_from(["auditor", "owner", "", None]),
    st.sampled_from([99, 30, 15, 0, None]),
)


@st.composite
def timelines(draw):
    ids = IDS[: draw(st.integers(1, len(IDS)))]
    rollback = st.builds(Rollback, st.integers(0, 30), st.sampled_from(ids), st.booleans())
    fails = draw(st.integers(0, 30))
    return Timing(
        notice_delay=draw(st.integers(0, 3)),
        registry_fails_at=fails,
        registry_recovers_at=draw(st.none() | st.integers(fails + 1, fails + 12)),
        registry_reverts_to=draw(st.none() | st.integers(0, fails - 1)) if fails else None,
        max_root_age=draw(st.integers(0, 5)),
        revocation_is_final=draw(st.booleans()),
        calls=tuple(draw(_call(call_id)) for call_id in ids),
        halts=draw(halts),
        restores=draw(_tuples(_restore, 5)),
        rollbacks=draw(_tuples(rollback, 2)),
    )
