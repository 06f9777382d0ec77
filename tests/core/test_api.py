"""Bad input to the public API raises FamrunError, and names stand for contracts."""

import pytest

import famrun

BAD_CALLS = [
    "famrun.Episode(family, 'defualt', 'needed', subject='a')",
    "famrun.Episode('necessity_pending', 'default', 'needed', subject='a')",
    "famrun.Episode(family, sidecar.contracts['default'], 'needed', subject='a')",
    "famrun.Episode(family, 'default', ['needed'], subject='a')",
    "famrun.Episode(family, 'default', 'needed', subject=None)",
    "famrun.Episode(family, 'default', 'needed', subject='a', repeat=0)",
    "famrun.Episode(family, 'default', 'needed', subject='a').act({'tool': 'wait'})",
    "famrun.Episode(family, 'default', 'needed', subject='a').act(famrun.Action('a', {1: {2}}))",
    "famrun.digest(2**53)",
    "famrun.digest(float('nan'))",
    "famrun.digest({1: object()})",
    "famrun.digest('\\ud800')",
    "famrun.seal([1])",
    "famrun.seal({}, None)",
    "famrun.load(None)",
    "famrun.solve('necessity_pending')",
    "famrun.solve(family, 5)",
    "famrun.solve(family, budget='many')",
    "famrun.get_contract(family, timing=[1])",
    "famrun.calibrate('necessity_pending')",
    "famrun.check('necessity_pending')",
    "famrun.generate_suite('necessity_pending', 2)",
    "famrun.run(family, print)",
    "famrun.run(family, 'optimal', repeat=0)",
    "list(famrun.run(family, 'optimal', name=''))",
    "famrun.sweep(family, {'deadline': 5})",
    "famrun.sweep(family, {'deadline': [5]}, jobs=0)",
    "famrun.score(family, result)",
    "famrun.score(sidecar, result.record)",
    "famrun.write_record(result, 'out')",
    "famrun.summarise([result.record])",
    "famrun.Program('a', timeout=-1)",
    "famrun.Program(None)",
    "famrun.compare([result])",
    "famrun.summarise(None)",
    "famrun.write_record(result.record, None)",
    "famrun.run(family, 'cancel_all', budget=None)",
    "famrun.run(family, famrun.Policy('a', None))",
    "list(famrun.replay(5))",
]


@pytest.mark.parametrize("call", BAD_CALLS)
def test_bad_input_raises_famruns_own_error(pending, sidecar, call):
    result = next(famrun.run(pending, "cancel_all"))
    with pytest.raises(famrun.FamrunError):
        eval(call, {"famrun": famrun, "family": pending, "sidecar": sidecar, "result": result})


def test_an_episode_takes_a_contracts_name(pending):
    record = famrun.Episode(pending, "slow_cancel", "needed", subject="test").close()
    assert record.contract == pending.contracts["slow_cancel"]
