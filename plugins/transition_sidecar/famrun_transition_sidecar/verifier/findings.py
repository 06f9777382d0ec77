"""A check gives one finding for each thing that it judges: a failure, or None if all is well."""

import json
from collections.abc import Iterable

from famrun import Failure, JSONObject, Judgement


def tally(findings: Iterable[Failure | None]) -> Judgement:
    """Count the findings, and list the failures among them by tick."""
    judged = list(findings)
    return Judgement(len(judged), sorted(filter(None, judged), key=lambda failure: failure.tick))


def wrong_fields(
    tick: int, step: int | None, subject: str, due: JSONObject, receipt: JSONObject
) -> Failure | None:
    """One failure that names every field of `due` in which the receipt differs, if any does."""
    wrong = [field for field in due if receipt[field] != due[field]]
    if not wrong:
        return None
    expected = ", ".join(f"{field} {json.dumps(due[field])}" for field in wrong)
    seen = ", ".join(f"{field} {json.dumps(receipt[field])}" for field in wrong)
    return Failure(tick, f"{subject} with {expected}", seen, step)
