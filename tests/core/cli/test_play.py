import re

import famrun


def test_a_person_plays_and_then_sees_it_explained(cli):
    typed = "cancel\n\n4\nwait,wait\ncancel_transfer\nfinish:not_saved\n"
    options = ["--contract=slow_cancel", "--world=not_needed", "--out=out"]
    during, after = cli("play", "necessity_pending", *options, input=typed).prose.split("-" * 80)
    assert "cancellation delay 3" in during
    assert "slow_cancel" not in during
    assert "no tool 'cancel'" in during
    assert re.search(r"Tick 3:[^.]*not needed[^.]*op-0 is queued", during)
    assert "loss 22.1 = optimum 2.6 + regret 9.5 + luck 10" in after
    [found] = famrun.replay("out")
    assert [turn.origin for turn in found.verdict.record.turns] == ["subject"] * 3


def test_the_end_of_input_is_a_stop(cli):
    assert "stopped without saying so" in cli("play", "necessity_pending", input="").prose


def test_any_family_can_be_played(cli):
    typed = 'proceed\n{"tool": "proceed"}\n'
    prose = cli("play", "transition_sidecar", "--contract=default", input=typed, status=1).prose
    assert "Tick 5: B asks for admission" in prose
    assert "admission FAIL" in prose


def test_a_persons_episodes_make_a_round(cli):
    for _ in range(2):
        cli("play", "necessity_pending", "--contract=default", "--out=out", input="")
    [summary] = famrun.summarise(famrun.read_results("out"))
    assert (summary.scored, summary.aborted, summary.complete) == (2, 0, True)
