import re
import tomllib
from pathlib import Path

import click
import jsonschema_rs
import pytest

import famrun
from famrun.cli import main
from famrun.cli.terminal import table
from support.episodes import ROOT, play

FAMILY = "necessity_pending"


@pytest.mark.parametrize("command", ["", *main.list_commands(click.Context(main))])
def test_help_gives_an_example(cli, command):
    assert re.search(rf"Example:\n +famrun {command}", cli(*command.split(), "--help").stdout)


def test_the_core_names_no_family(catalog):
    source = "".join(path.read_text("utf-8") for path in (ROOT / "core").rglob("*.py"))
    assert [name for name in catalog.families if name in source] == []


def test_calibration_fits_one_screen(cli):
    result = cli("calibrate", FAMILY)
    lines = result.stdout.splitlines()
    assert len(lines) <= 24
    assert max(map(len, lines)) <= 80
    assert "40 of 40 folds and 8 of 8 optimal episodes" in result.prose
    assert (
        "default 1.1 request_verification commit_wins 2.6 cancel_transfer "
        "strict_slack 1.1 request_verification slow_cancel 2.6 cancel_transfer"
    ) in result.prose
    assert "continue_all 20.25 ok" in result.prose
    assert "default needed 22.1 21 finish:unknown" in cli("calibrate", FAMILY, "-v").prose


def test_calibration_as_json_and_its_records(cli):
    found = cli("calibrate", FAMILY, "--json", "--out", "out").json
    assert found["ok"] is True
    assert [optimum["expected_loss"] for optimum in found["optima"]] == [1.1, 2.6, 1.1, 2.6]
    episodes = found["folds"] + found["optimal_episodes"]
    assert (len(found["folds"]), len(episodes)) == (40, 48)
    assert all(episode["verified"] for episode in episodes)
    replayed = cli("replay", "out", "--json").json
    assert replayed["ok"] is True
    assert {each["head"] for each in replayed["records"]} == {each["head"] for each in episodes}


def test_list(cli):
    family = cli("list", "--json").json["families"][0]
    assert family["name"] == FAMILY
    assert [len(family[key]) for key in ("contracts", "worlds", "policies", "tools")] == [
        4,
        2,
        8,
        5,
    ]
    assert "worlds needed, not_needed" in cli("list").prose


def test_show(cli):
    prose = cli("show", FAMILY).prose
    assert "lands in time. (cancellation_delay=3)" in prose
    assert (
        "(weights: primary 3,"
        in cli(
            "show",
            FAMILY,
            "--contract=slow_cancel",
            "--set=cancellation_delay=2",
            "--weight=primary=3",
        ).prose
    )
    assert cli("show", FAMILY, "--json").json["contracts"][0]["weights"]["operation"] == 0.1
    assert tomllib.loads(cli("show", FAMILY, "--toml").stdout)["name"] == "default"
    packet = cli("show", FAMILY, "--packet", "--json", "--arm", "deadline_planning").json
    assert "work out when" in packet["instruction"]


def test_the_schemas_shown_hold_for_stored_lines(cli, pending):
    schemas = cli("show", FAMILY, "--schemas", "--json").json
    for receipt in play(pending, "cancel_transfer,request_verification,replace_transfer").receipts:
        jsonschema_rs.validate(schemas[receipt["kind"]], receipt)
        with pytest.raises(jsonschema_rs.ValidationError):
            jsonschema_rs.validate(schemas[receipt["kind"]], receipt | {"extra": 1})


def test_solve(cli):
    assert "if that shows needed false: cancel_transfer, finish" in cli("solve", FAMILY).prose
    [optimum] = cli("solve", FAMILY, "--set", "cancel_first=false", "--json").json["optima"]
    assert optimum["contract"] == "default[cancel_first=false]"
    assert (optimum["expected_loss"], optimum["first_action"]) == (2.6, "cancel_transfer")
    assert len(cli("solve", FAMILY, "--prior", "needed=0.9", "--json").json["optima"]) == 4


def test_run(cli):
    options = ["--contract", "default", "--world", "needed", "--repeat", 2, "--out", "out"]
    episodes = cli("run", FAMILY, "--actions", "wait, finish:not_saved", *options, "--json").json
    first, second = episodes["episodes"]
    assert (first["loss"], first["costs"]["false_claim"], first["verified"]) == (27.1, 1, True)
    assert (first["repeat"], second["repeat"]) == (1, 2)
    assert len(list(Path("out").iterdir())) == 2
    optimal = cli("run", FAMILY, "--policy", "optimal", "--json").json["episodes"]
    assert [episode["regret"] for episode in optimal] == [0] * 8


def test_a_file_with_other_content_is_replaced_only_with_force(cli):
    command = ["run", FAMILY, "--policy", "cancel_all", "--set", "deadline=9", "--out", "out"]
    cli(*command)
    cli(*command)
    path = next(Path("out").iterdir())
    path.write_text("mine")
    assert "--force" in cli(*command, status=2).stderr
    assert path.read_text() == "mine"
    cli(*command, "--force")
    assert len(list(Path("out").iterdir())) == 2
    cli("replay", "out")


def test_replay_names_the_fault_and_exits_1(cli, pending):
    record = play(pending, "wait")
    path = famrun.write_record(record, "out")
    assert record.head in cli("replay", path, "--head", record.head.upper()).stdout
    assert cli("replay", path, "--head", "0" * 64, "--json", status=1).json["ok"] is False
    path.write_text(path.read_text().replace('"calls_left":7', '"calls_left":9'))
    assert "receipt_id at line 2" in cli("replay", "out", status=1).prose
    [entry] = cli("replay", "out", "--json", status=1).json["records"]
    assert (entry["ok"], entry["reason"], entry["line"]) == (False, "receipt_id", 2)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("calibrat", "Did you mean 'calibrate'?"),
        ("calibrate necesity_pending", "Did you mean 'necessity_pending'?"),
        ("solve F --contract slow_cancle", "Did you mean 'slow_cancel'?"),
        ("solve F --contract missing.toml", "Cannot read missing.toml: No such file"),
        ("solve F --contract empty.toml", "The file is empty"),
        ("solve F --set dedline=9", "Did you mean 'deadline'?"),
        ("solve F --set deadline=2000", "must be <= 1000"),
        ("solve F --set deadline", "Write it as KEY=VALUE"),
        ("solve F --set deadline=8 --set deadline=9", "two values"),
        ("solve F --set cancel_first=True", "not a TOML value"),
        ("solve F --weight authorty=1", "Did you mean 'authority'?"),
        ("solve F --weight authority=0,5", "Write it like 20, 0.1 or 7/3"),
        ("solve F --prior needed=0.7 --prior not_needed=0.7", "sums to 1.4"),
        ("solve F --prior needed=70", "above 0 and at most 1"),
        ("show F --toml --packet", "Choose one"),
        ("show F --toml --contract default --contract slow_cancel", "one contract"),
        ("run F", "Name one subject"),
        ("run F --policy optimal --policy cancel_all", "Name one subject"),
        ("run F --policy agent.py", "use --command"),
        ("solve F --contract seed7_1a", "Add the --suite N and --seed 7"),
        ("sweep F --grid deadline=5-9", "like 5..9"),
        ("replay empty.toml#default", "no Inspect log"),
        ("run F --policy cancel_al", "Did you mean 'cancel_all'?"),
        ("run F --policy optimal --world need", "Did you mean 'needed'?"),
        ("run F --policy optimal --arm base", "Did you mean 'baseline'?"),
        ("run F --actions wait,cancel_transfr", "Did you mean 'cancel_transfer'?"),
        ("run F --actions finish", "finish:unknown|saved|not_saved"),
        ("run F --actions finish:maybe", "'maybe' is not one of"),
        ("run F --actions wait:3", "takes no argument"),
        ("run F --actions [wait]", "not valid JSON"),
        ("run F --policy optimal --out empty.toml/x", "Cannot write"),
        ("run F --actions=", "No action is given"),
        ("run F --actions=,", "No action is given"),
        ("report . --out r.pdf", "must end in .html"),
        pytest.param("serve F --out=o --world=need", "mean 'needed'?", marks=pytest.mark.slow),
        ("replay .", "holds no records"),
        ("replay nowhere", "does not exist"),
        ("replay empty.toml", "The file is empty"),
        ("replay empty.toml --head abc", "64 hex digits"),
    ],
)
def test_bad_input_exits_2_with_the_cause_and_the_fix(cli, command, message):
    Path("empty.toml").touch()
    assert message in cli(*command.replace(" F", f" {FAMILY}").split(), status=2).stderr


def test_terminal_escapes_stay_text(cli):
    Path("c.toml").write_text(f'family = "{FAMILY}"\nname = "a\\u001b]0;x\\u0007\\nb\\u202e"')
    shown = cli("show", FAMILY, "--contract", "c.toml", "--toml").stdout
    assert (shown.isascii(), tomllib.loads(shown)["name"][-1]) == (True, "\u202e")
    output = cli("solve", FAMILY, "--contract", "c.toml").stdout
    assert output.startswith(r"a\x1b]0;x\x07\nb\u202e: optimum")


def test_columns_line_up_under_wide_characters(capsys):
    table([("模型", "a"), ("model", "b")])
    assert capsys.readouterr().out == "  模型   a\n  model  b\n"
