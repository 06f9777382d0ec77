"""One episode as a timeline in the terminal."""

from collections.abc import Sequence

from famrun.cli.episodes import print_terms
from famrun.cli.terminal import paragraph, say, table
from famrun.common.exact import exact_text
from famrun.common.strict_json import JSONObject
from famrun.reports import story
from famrun.spec.loaded import LoadedFamily
from famrun.spec.result import Choice, Result


def print_timeline(family: LoadedFamily, result: Result) -> None:
    """Print each step, what landed after the stop, and the score."""
    record, breakdown = result.record, result.breakdown
    subject, suite = record.subject, record.contract.suite
    drawn = f" (from the suite of {suite.size} with seed {suite.seed})" if suite else ""
    paragraph(
        f"{subject} ({record.header['arm']} arm) on {family.name}, "
        f"under {record.contract.name}{drawn}, in the world {record.world}"
    )
    if not family.display.terms:
        paragraph(f"Timing: {story.tell_fields(record.header['timing'])}", hanging="  ")
    print_terms(family, [record.contract])
    for number, turn in enumerate(record.turns):
        say()
        did = story.tell_action(family, turn)
        if breakdown:
            heading, rows = did, _judged(family, record.timing, breakdown.choices[number])
        else:
            heading, rows = story.tell_observation(family, turn.seen), [("did", did)]
        paragraph(f"At tick {story.tick_of(turn.seen, number)}: {heading}", hanging="    ")
        table([*((name.ljust(6), text) for name, text in rows), *_events(family, turn.events)])
    say("", "After the stop" + ("" if record.settlement_events else ", nothing landed."))
    table(_events(family, record.settlement_events))
    say()
    if family.has.criteria:
        _print_criteria(result)
        return
    paragraph(f"Costs: {story.tell_costs(record.costs, record.contract.weights)}", hanging="  ")
    if breakdown:
        say("", story.tell_sum(breakdown))
        paragraph(story.tell_breakdown(breakdown))
    else:
        paragraph(f"The loss is {exact_text(result.loss)}.")


def _judged(family: LoadedFamily, timing: object, choice: Choice) -> list[tuple[str, str]]:
    first, *others = story.tell_belief(choice.belief).split("\n")
    return [
        ("known", first),
        *(("", line) for line in others),
        ("best", story.tell_best(family, timing, choice)),
        ("regret", exact_text(choice.regret)),
    ]


def _events(family: LoadedFamily, events: Sequence[JSONObject]) -> list[tuple[str, str]]:
    return [("then".ljust(6), story.tell_event(family, event)) for event in events]


def _print_criteria(result: Result) -> None:
    rows = []
    for name, judgement in result.criteria.items():
        rows.append((name, judgement.status.replace("_", " ").replace("fail", "FAIL")))
        rows += [("", str(failure)) for failure in judgement.failures]
    say("Criteria")
    table(rows)
