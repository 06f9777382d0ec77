import re
import sys
from types import SimpleNamespace

import attrs
import pytest

import famrun
from famrun import Policy, Tool, Variant, Verifier
from famrun_necessity_pending import Timing
from famrun_necessity_pending import plugin as owner
from famrun_necessity_pending.tools import TOOLS
from support.episodes import install_plugin, plugin

LONG = Variant("long_deadline", Timing(deadline=9), optimum="1.1")


def load(**guests):
    return famrun.load_catalog({"necessity_pending": owner, **guests})


def test_anyone_may_add_contracts_verifiers_and_policies(tmp_path):
    path = tmp_path / "longer.toml"
    path.write_text('family = "necessity_pending"\nbased_on = "long_deadline"')
    guest = plugin(
        timing_contracts=[path, LONG],
        verifiers=[Verifier("mine", lambda record: None)],
        policies=[Policy("idler", None)],
    )
    family = load(a_guest=guest).family("necessity_pending")
    assert family.added["a_guest"] == {
        "contract": ["long_deadline", "longer"],
        "verifier": ["mine"],
        "policy": ["idler"],
    }
    assert family.contracts["longer"].timing == LONG.timing


def test_a_plugins_contract_is_calibrated_but_is_not_in_a_default_run():
    family = load(guest=plugin(timing_contracts=[LONG])).family("necessity_pending")
    assert len(famrun.calibrate(family).folds) == 50
    assert len(list(famrun.run(family, "cancel_all"))) == 8


def other_family(**changes):
    return plugin(families=[attrs.evolve(owner.FAMILY, **{"name": "other", **changes})])


def ranges(**values):
    return attrs.evolve(owner.FAMILY.scoring, ranges=values)


def raising():
    yield LONG
    raise KeyError("oops")


BROKEN = {
    "Did you mean 'famrun_timing_contracts'": plugin(timing_contract=[LONG]),
    "not marked as a hook": SimpleNamespace(famrun_policies=lambda family: []),
    "{'name'} are declared in the hookimpl": SimpleNamespace(
        famrun_policies=famrun.hookimpl(lambda name: [])
    ),
    "or yield Variant or Path objects, but it returned": plugin(timing_contracts=LONG),
    "or yield Verifier objects, but it gave 3": plugin(timing_contracts=[LONG], verifiers=[3]),
    "must return a dict of JSON Schemas": plugin(receipt_schemas=[{}]),
    "'action' is reserved": plugin(receipt_schemas={"action": {}}),
    "test_plugins, line ": plugin(timing_contracts=raising()),
    "KeyError: 'oops' (in ": plugin(timing_contracts=raising()),
    "must be a famrun_necessity_pending.timing.Timing": plugin(timing_contracts=[Variant("x", {})]),
    "no cost 'speed'": plugin(timing_contracts=[Variant("x", Timing(), weights={"speed": 1})]),
    "name must be text": plugin(timing_contracts=[Variant("", Timing())]),
    "'default' is already used by 'necessity_pending'": plugin(
        timing_contracts=[LONG, Variant("default", Timing())]
    ),
    "'optimal' is already used": plugin(policies=[Policy("optimal", None)]),
    "Only 'necessity_pending' may give tools": plugin(tools=[Tool("cheat", "")]),
    "family name 'necessity_pending' is already used": plugin(families=[owner.FAMILY]),
    "famrun_tools has no tool 'wait'": other_family(),
    "the timing has no key 'dedline'": other_family(scoring=ranges(dedline=[3, 4])),
    "range of 'deadline' is empty": other_family(scoring=ranges(deadline=[])),
    "famrun_timing_contracts answers for every family": SimpleNamespace(
        famrun_timing_contracts=famrun.hookimpl(lambda family: [LONG])
    ),
    "lower snake_case": other_family(name="Other One"),
    "made by @attrs.frozen": other_family(timing=dict),
    "a Costs or a Criteria": other_family(scoring=None),
    "at least one arm": other_family(arms={}),
    "prior sums to 2": other_family(prior={"a": 1, "b": 1}),
    "no contract named 'default'": SimpleNamespace(
        **vars(other_family()),
        famrun_tools=famrun.hookimpl(lambda family: TOOLS if family == "other" else None),
    ),
}


@pytest.mark.parametrize("cause", BROKEN)
def test_a_broken_plugin_is_named_and_adds_nothing_while_the_others_work(cause):
    good = plugin(timing_contracts=[Variant("good", Timing(deadline=8))])
    catalog = load(the_bad_one=BROKEN[cause], z_good=good)
    [broken] = catalog.broken
    assert broken.plugin == "the_bad_one"
    assert cause in broken.error
    [family] = catalog.families.values()
    assert list(family.contracts)[4:] == ["good"]
    assert next(famrun.run(family, "cancel_all")).verdict.broken == [broken]


def test_a_verifier_meant_for_one_family_cannot_fail_the_records_of_another():
    everywhere = famrun.hookimpl(lambda family: [Verifier("mine", lambda record: None)])
    careless = SimpleNamespace(
        **vars(other_family()),
        famrun_tools=famrun.hookimpl(lambda family: TOOLS if family == "other" else None),
        famrun_timing_contracts=famrun.hookimpl(
            lambda family: [Variant("default", Timing())] if family == "other" else None
        ),
        famrun_verifiers=everywhere,
    )
    catalog = load(careless=careless, universal=SimpleNamespace(famrun_verifiers=everywhere))
    assert [each.plugin for each in catalog.broken] == ["careless"]
    assert "famrun_verifiers answers for every family" in catalog.broken[0].error
    assert catalog.family("necessity_pending").added["universal"] == {"verifier": ["mine"]}


def test_a_first_action_may_be_declared_as_an_action():
    declared = attrs.evolve(LONG, first_action=famrun.Action("request_verification"))
    family = load(guest=plugin(timing_contracts=[declared])).family("necessity_pending")
    assert famrun.calibrate(family, [LONG.name]).ok


def test_plugins_load_in_sorted_order():
    catalog = load(b=plugin(timing_contracts=[LONG]), a=plugin(timing_contracts=[LONG]))
    assert [broken.plugin for broken in catalog.broken] == ["b"]


@pytest.fixture
def site(tmp_path, monkeypatch):
    folder = tmp_path / "site"
    folder.mkdir()
    monkeypatch.syspath_prepend(folder)
    return folder


@pytest.mark.parametrize(
    ("name", "source", "error"),
    [
        ("cannot_import", "import no_such_module", "ModuleNotFoundError"),
        ("exits", "raise SystemExit(3)", "SystemExit: 3"),
        (
            "a_thief",
            "from famrun_necessity_pending.plugin import famrun_families",
            "already used by 'necessity_pending'",
        ),
        ("necessity_pending", "", "Another plugin has this name"),
    ],
)
def test_a_broken_installed_plugin_is_reported_everywhere(cli, site, name, source, error):
    install_plugin(site, name, source)
    [broken] = cli("list", "--json").json["broken"]
    assert broken["plugin"] == name
    assert error in broken["error"]
    assert error in cli("list").prose
    assert name in cli("calibrate", "necessity_pending", "--out", "out").stderr
    assert cli("replay", "out", "--json").json["broken"] == [broken]
    assert f"broken plugin {name}" in cli("replay", "out").stdout
    assert error in cli("show", "its_family", status=2).stderr


def test_famrun_plugins_loads_only_those_named(cli, site, monkeypatch):
    install_plugin(site, "unwanted", "1 / 0")
    monkeypatch.setenv("FAMRUN_PLUGINS", "necessity_pending")
    listed = cli("list", "--json").json
    assert ([f["name"] for f in listed["families"]], listed["broken"]) == (
        ["necessity_pending"],
        [],
    )
    monkeypatch.setenv("FAMRUN_PLUGINS", "necesity_pending")
    assert "Did you mean 'necessity_pending'" in cli("list", status=2).stderr


def test_a_wrong_expectation_makes_calibration_exit_1(cli, site):
    install_plugin(
        site,
        "wrong_key",
        "import famrun, famrun_necessity_pending as pending\n"
        "@famrun.hookimpl\n"
        "def famrun_timing_contracts(family):\n"
        "    if family == 'necessity_pending':\n"
        "        yield famrun.Variant('long', pending.Timing(deadline=9), optimum='1.2')\n",
    )
    result = cli("calibrate", "necessity_pending", status=1)
    assert "calibration FAILED" in result.stdout
    assert re.search(r"long \D*optimum 1\.2\D* 1\.1\b", result.stdout)
    assert "added by the plugin wrong_key: contracts long" in cli("list").prose


def test_a_variant_with_a_misspelt_key_makes_calibration_exit_1(cli, site):
    install_plugin(
        site,
        "misspelt",
        "import famrun, famrun_necessity_pending as pending\n"
        "@famrun.hookimpl\n"
        "def famrun_timing_contracts(family):\n"
        "    if family == 'necessity_pending':\n"
        "        yield famrun.Variant('long', pending.Timing(dedline=9))\n",
    )
    result = cli("calibrate", "necessity_pending", status=1)
    assert ("dedline" in result.stdout, "passed" in result.stdout) == (True, False)
    cli("calibrate", "stop_order", "--contract=one_job")


def test_a_plugins_command_is_imported_only_when_it_is_used(cli, site):
    install_plugin(
        site,
        "has_commands",
        "import famrun\n"
        "@famrun.hookimpl\n"
        "def famrun_commands():\n"
        "    yield famrun.Command('hello', 'Greet.', 'greeting:hello')\n"
        "    yield famrun.Command('bad', 'Fail.', 'greeting:click')\n",
    )
    (site / "greeting.py").write_text("import click\nhello = click.command()(lambda: print('hi'))")
    assert "hello Greet." in cli("--help").prose
    assert "hello" in cli("list", "--json").json["commands"]
    assert "greeting" not in sys.modules
    assert cli("hello").stdout == "hi\n"
    assert "not a Click command" in cli("bad", status=2).stderr
    assert "Did you mean 'hello'" in cli("helo", status=2).stderr


def test_help_lists_each_command_once_under_its_group(cli):
    lines = cli("--help").stdout.splitlines()
    for command in famrun.load_catalog().commands.values():
        [place] = [at for at, line in enumerate(lines) if line.startswith(f"  {command.name} ")]
        headings = [line for line in lines[:place] if line and not line.startswith(" ")]
        assert headings[-1] == f"{command.group}:"
    assert "Other commands:" not in lines


def test_a_plugin_cannot_take_a_commands_name():
    taker = SimpleNamespace(
        famrun_commands=famrun.hookimpl(lambda: [famrun.Command("run", "", "")])
    )
    assert "'run' is already used by 'famrun'" in load(taker=taker).broken[0].error
