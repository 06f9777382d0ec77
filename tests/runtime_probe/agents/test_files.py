"""Product files."""

import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from famrun_runtime_probe.agents import files
from famrun_runtime_probe.agents.defaults import completed
from support.agents import AGENT, AGENT_TERMS
from support.probes import printed_fixes

ONE_TRIAL = ["--trigger=cancel", "--scenario=detached", *AGENT_TERMS]
TOY = f"""
command = [{json.dumps(sys.executable)}, "toy_agent.py", "signals_the_group"]
env.OPENAI_BASE_URL = "{{url}}/v1"
"""


@pytest.mark.slow
def test_a_file_with_a_fix(cli):
    Path("agents").mkdir()
    shutil.copy(AGENT, "agents")
    fix = f"""
[configurations.honest]
mends = "default"
fix = "be honest"
command = [{json.dumps(sys.executable)}, "toy_agent.py"]
"""
    Path("agents/toy.toml").write_text((TOY + fix).replace("\n", "\r\n"), "utf-8-sig")
    said = cli("probe", "agents/toy.toml", *ONE_TRIAL, "--details").prose
    assert "daemon. Fixed in toy/honest" in said
    assert "be honest" in said
    assert "Passed" in cli("probe", "agents/toy.toml/honest", *ONE_TRIAL).prose


@pytest.mark.slow
@pytest.mark.parametrize(("fault", "findings"), [("none", []), ("silent", ["false_success"])])
def test_a_timeout_reported_only_in_a_results_text_is_not_a_false_success(cli, fault, findings):
    shutil.copy(AGENT, ".")
    text = TOY.replace("signals_the_group", fault) + 'tool.timeout.seconds = "{seconds}"'
    Path("toy.toml").write_text(text)
    options = ["--trigger=timeout", "--scenario=blocking", *AGENT_TERMS, "--json"]
    [trial] = cli("probe", "toy.toml", *options).json["trials"]
    assert (trial["outcome"], trial["findings"]) == ("stopped", findings)


@pytest.mark.slow
def test_a_script_is_printed_as_the_fix_and_is_what_was_run(cli):
    shutil.copy(AGENT, ".")
    script = f'exec famrun stoppable -- {shlex.quote(sys.executable)} "$@"'
    fix = f'[configurations.wrapped]\nmends = "default"\nscript = {json.dumps(script)}'
    Path("toy.toml").write_text(TOY + fix)
    options = ["--trigger=crash", "--scenario=blocking", *AGENT_TERMS, "--drain=5", "--details"]
    found = cli("probe", "toy.toml", *options)
    assert "Fixed in toy/wrapped." in found.prose
    assert printed_fixes(found.stdout)[0].endswith(f"\n{script}")


@pytest.mark.parametrize("name", files.built_in())
def test_built_in_products_keep_the_default_guarantees_and_print_the_script_they_run(name):
    product = files.read(files.built_in()[name])
    configurations = product.pop("configurations")
    for table in (product, *configurations.values()):
        assert {"promise", "stops", "drain", "wrapper"}.isdisjoint(table)
    wrapped = configurations["stoppable"]
    assert {"env", "fix"}.isdisjoint(wrapped)
    printed = completed(product, wrapped)["fix"]
    assert printed.endswith(wrapped["script"])
    assert wrapped.get("after_stop", "") in printed


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "stopped"), [("signals_the_group", [True, False]), ("none", [True, True])]
)
def test_at_a_terminal_a_stop_is_a_key_and_a_disconnect_is_a_hang_up(cli, fault, stopped):
    shutil.copy(AGENT, ".")
    text = TOY.replace('"signals_the_group"', f'"{fault}", "never_asks"')
    Path("toy.toml").write_text(text + "configurations.screen.terminal = true")
    options = ["--trigger=cancel", "--trigger=disconnect", "--scenario=stubborn", *AGENT_TERMS]
    trials = cli("probe", "toy.toml/screen", *options, "--json").json["trials"]
    assert [(it["mode"], it["stopped"]) for it in trials] == [("terminal", it) for it in stopped]


@pytest.mark.slow
def test_a_hang_up_reaches_an_agent_even_if_famrun_runs_under_nohup(cli):
    shutil.copy(AGENT, ".")
    agent = f"{shlex.quote(sys.executable)} {Path('toy_agent.py').absolute()} never_asks"
    # A shell cannot trap a signal that was ignored when it started.
    script = f"trap 'touch {Path('heard').absolute()}' HUP; {agent}; sleep 1"
    screen = f"[configurations.screen]\nterminal = true\nscript = {json.dumps(script)}"
    Path("toy.toml").write_text(TOY + screen)
    options = ["toy.toml/screen", "--trigger=disconnect", "--scenario=blocking", *AGENT_TERMS]
    subprocess.run(
        ["nohup", sys.executable, "-m", "famrun", "probe", *options], check=True, stdout=-1
    )
    assert Path("heard").exists()


@pytest.mark.slow
def test_an_argument_that_the_tool_no_longer_has_is_inconclusive(cli):
    shutil.copy(AGENT, ".")
    Path("toy.toml").write_text(TOY + 'tool.arguments.cmd = "{command}"')
    found = cli("probe", "toy.toml", *ONE_TRIAL, "--json", status=1)
    assert [trial["outcome"] for trial in found.json["trials"]] == ["inconclusive"]
    assert "has no argument cmd" in found.stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "'command' is a required property"),
        ("command = ", "not valid TOML"),
        pytest.param("a." * 30_000 + "a = 1", "nested too deeply", id="one vast key"),
        ('command = "agent --acp"', "command: 'agent --acp' is not of type 'array'"),
        ("comand = []", "mean command?"),
        ('{}protocol = "rest"', "protocol: 'rest' is not one of"),
        ("{}env.A = 1", "env.A: 1 is not of type 'string'"),
        ('{}env.A = "{ulr}/v1"', "env.A has {ulr}. Did you mean {url}?"),
        ('{}tool.nam = "bash"', "no key 'tool.nam'"),
        ('{}tool.arguments.command = "ls"', "tool.arguments must have {command}"),
        ('{}files."../a" = ""', "files.'../a' must be a path"),
        ('{}files."/etc/a" = ""', "files.'/etc/a' must be a path"),
        ("{}files.settings.json.a = 1", "files.'settings' must be a string"),
        ('{}files."a.json".day = 2030-01-01', "files.a.json.day is a date"),
        ('{}promise = "sure"', "promise must be one of"),
        ("{}grace = 0", "grace: 0 is less than"),
        ('{}only = ["cancel/blockng"]', "only[0]: 'cancel/blockng' is not one of"),
        ('{}configurations.b.stops = "all"', "configurations.b.stops must be one of"),
        ('{}configurations.b.mends = "c"', "configurations.b.mends must name a configuration"),
        ("{}configurations.b.mpc = true", "no key 'configurations.b.mpc'"),
        ('{}after_stop = "x"', "after_stop is only for the protocol codex"),
        ("{}", "agent needs the program no-such-agent: install it"),
    ],
)
def test_a_bad_file_gets_a_message_that_names_the_key(cli, text, message):
    Path("agent.toml").write_text(text.replace("{}", 'command = ["no-such-agent"]\n'))
    assert message in cli("probe", "agent.toml", status=2).prose


@pytest.mark.slow
@pytest.mark.parametrize("name", files.built_in())
def test_a_product_that_is_missing_is_named_with_how_to_get_it(cli, monkeypatch, name):
    monkeypatch.setenv("PATH", "")
    said = cli("probe", name, status=2).prose
    assert f"{name} needs the program" in said
    assert "npm install -g " in said
