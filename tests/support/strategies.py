"""Random contracts and actions for necessity_pending."""

from fractions import Fraction

from hypothesis import strategies as st

from famrun_necessity_pending import Timing
from famrun_necessity_pending.tools import ACTIONS, CANCEL, REPLACE, VERIFY, WAIT


def timings(max_calls=14):
    delay = st.integers(1, 4)
    return st.builds(
        Timing,
        commit_tick=st.integers(3, 9),
        deadline=st.integers(3, 13),
        verification_delay=delay,
        cancellation_delay=delay,
        replacement_delay=delay,
        cancel_first=st.booleans(),
        max_calls=st.integers(1, max_calls),
    )


worlds = st.sampled_from(["needed", "not_needed"])
# Weighted towards the long games in which operations are cancelled and replaced.
action_lists = st.lists(
    st.sampled_from([*ACTIONS, *[VERIFY, WAIT] * 3, *[CANCEL, REPLACE] * 6]),
    min_size=3,
    max_size=16,
)
_weight = st.sampled_from([0, 0, "0.1", "1/3", 1, 2, 5, 20])
weights = st.fixed_dictionaries(
    dict.fromkeys(["primary", "protected", "authority", "operation", "false_claim"], _weight)
)
priors = st.integers(1, 11).map(lambda n: {"needed": Fraction(n, 12)})
