"""Judge what a tool said about the two releases of a pair."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Score:
    """`real` and `false` divide the failures of the new release."""

    found: bool
    real: list[str]
    false: list[str]


def score(pair, old, new, reproduced):
    """A failure of the new release is real only if it is another bug, and was reproduced."""
    # The peers say "swallowed" where cancel_anywhere says "swallowed in psycopg".
    confirmed = {*reproduced, *(line.partition(" in ")[0] for line in reproduced)}

    def is_the_bug(failure):
        return re.search(pair.symptom, failure)

    real = [each for each in new.failures if each in confirmed and not is_the_bug(each)]
    false = [each for each in new.failures if each not in real]
    return Score(any(map(is_the_bug, old.failures)), real, false)
