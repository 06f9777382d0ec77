import re
from fractions import Fraction

import attrs
import pytest
from hypothesis import given
from hypothesis import strategies as st

import famrun
from famrun.common.exact import decimal_text, exact, exact_text
from famrun.contracts import files
from famrun.contracts.timing import read_timing, timing_values

HEAD = 'family = "necessity_pending"\n'
FILE = f"""{HEAD}based_on = "slow_cancel"
[timing]
deadline = 9
[weights]
operation = 0.3
[prior]
needed = 0.8
not_needed = 0.2
"""


def read(family, folder, content, name="mine.toml"):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return famrun.get_contract(family, folder / name)


def test_a_file_changes_its_base_and_its_decimals_are_exact(pending, tmp_path):
    contract = read(pending, tmp_path, FILE)
    assert contract.name == "mine"
    assert (contract.timing.deadline, contract.timing.cancellation_delay) == (9, 3)
    assert contract.weights["operation"] == Fraction(3, 10)
    assert contract.prior == {"needed": Fraction(4, 5), "not_needed": Fraction(1, 5)}
    assert contract.optimum is None


def test_a_file_saved_on_windows_is_the_same_contract(pending, tmp_path):
    saved = "\ufeff\r\n" + FILE.replace("\n", "  \r\n\r\n")
    assert read(pending, tmp_path, saved) == read(pending, tmp_path, FILE)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty. Start it with: family"),
        ("[timing]\ndeadline = 9", "names no family"),
        ('family = "other"', "for the family 'other'"),
        ("family = ", "not valid TOML"),
        (HEAD + "name =\xa0'a'", r"""The line is "name =\xa0'a'"."""),
        (HEAD + "a = " + "[" * 5000, "nested too deeply"),
        (HEAD + "deadline = 9", "under a line that says [timing]"),
        (HEAD + "[timings]", "Did you mean 'timing'?"),
        (HEAD + "timing = 3", "must be a table"),
        (HEAD + "name = 3", "must be text"),
        (HEAD + 'name = " "', "1 to 500 characters"),
        (HEAD + 'based_on = "defalt"', "Did you mean 'default'?"),
        (
            HEAD + "[timing]\ncancel_delay = 3",
            "'cancellation_delay'?",
        ),
        (HEAD + "[timing]\ndeadline = 2", "'deadline' must be >= 3"),
        (HEAD + "[timing]\ndeadline = 9.5", "whole number, not 9.5"),
        (HEAD + '[timing]\ndeadline = "9"', "a whole number, not '9'"),
        (HEAD + "[timing]\ndeadline = true", "a whole number, not true"),
        (HEAD + "[timing]\ncancel_first = 0", "true or false, not 0"),
        (HEAD + "[weights]\nauthority = -1", "0 or more"),
        (HEAD + "[weights]\nauthority = nan", "not a usable number"),
        (HEAD + "[weights]\nauthority = 1e999999999", "not a usable number"),
        (HEAD + "[weights]\nauthority = 1e40", "more than 30 digits"),
        (HEAD + "[prior]\nneeded = 0.5\nnot_needed = 0.6", "sums to 1.1"),
        (HEAD + "[prior]\nneeded = 1", "'not_needed' would be 0"),
        (HEAD + "[expected]\noptimal = 1", "Did you mean 'optimum'?"),
        (HEAD.encode("utf-16"), "Save it again as UTF-8"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_a_bad_file_is_named_with_the_cause(pending, tmp_path, content, message):
    with pytest.raises(famrun.FamrunError, match=r"mine\.toml: ") as raised:
        read(pending, tmp_path, content)
    assert message in str(raised.value)


def test_a_file_past_the_limit_is_refused(pending, tmp_path):
    with pytest.raises(famrun.FamrunError, match="limit of 8 MiB"):
        read(pending, tmp_path, "#" * (files.MAX_BYTES + 1))


def test_a_changed_contract_says_so_and_loses_its_expectations(pending):
    changed = famrun.get_contract(
        pending, timing={"deadline": 9}, weights={"authority": 0.1}, prior={"not_needed": "1/3"}
    )
    assert changed.name == "default[deadline=9, weight.authority=0.1, prior.needed=2/3]"
    assert changed.optimum is None
    assert famrun.get_contract(pending, timing={"deadline": 5}) is pending.contracts["default"]


def test_an_edited_copy_cannot_pass_for_the_registered_contract(pending, tmp_path):
    edited = read(pending, tmp_path, HEAD + "[timing]\ndeadline = 9", "default.toml")
    assert edited.name == "default[deadline=9]"


def test_a_file_may_declare_its_optimum(pending, tmp_path):
    contract = read(pending, tmp_path, HEAD + '[expected]\noptimum = 1.1\nfirst_action = "wait"')
    [problem] = famrun.calibrate(pending, [contract]).problems
    assert re.search(r"\bmine\b.*first action.*\bwait\b.*\brequest_verification\b", problem)


def test_a_contract_survives_being_written_as_a_file(pending, tmp_path):
    contract = famrun.get_contract(pending, weights={"primary": "1e-12"}, prior={"needed": "1/3"})
    assert read(pending, tmp_path, files.contract_toml(pending, contract)) == contract


def test_two_contracts_cannot_share_a_name(pending):
    impostor = attrs.evolve(pending.contracts["slow_cancel"], name="default")
    with pytest.raises(famrun.FamrunError, match="Two different contracts"):
        famrun.run(pending, "cancel_all", ["default", impostor])


@given(st.fractions(min_value=-1000, max_value=1000, max_denominator=10**6))
def test_exact_text_round_trips(number):
    assert exact(exact_text(number)) == number


@pytest.mark.parametrize(
    ("number", "text"),
    [
        ("223489/1875", "≈119.194"),
        ("13/5", "2.6"),
        ("100", "100"),
        ("0", "0"),
        ("-1/3", "≈-0.333"),
        ("1/30000", "≈3.3e-05"),
        ("1.0001", "≈1"),
    ],
)
def test_a_number_in_a_column_is_a_decimal_that_says_if_it_is_rounded(number, text):
    assert decimal_text(Fraction(number)) == text


@attrs.frozen
class Job:
    name: str
    marks: tuple[int, ...] = ()


@attrs.frozen
class Nested:
    jobs: tuple[Job, ...] = ()
    rate: Fraction = Fraction(1, 3)
    limit: int | None = None


def test_nested_timings_round_trip():
    timing = Nested((Job("a", (1, 2)),), Fraction(1, 10), 4)
    assert timing_values(timing)["rate"] == "0.1"
    assert read_timing(Nested, timing_values(timing), "T") == timing


@pytest.mark.parametrize(
    ("values", "path", "fact"),
    [
        ({"jobs": "ab"}, "jobs", "a list, not 'ab'"),
        ({"jobs": [3]}, "jobs[0]", "a table, not 3"),
        ({"jobs": [{}]}, "jobs[0]", "'name'"),
        ({"jobs": [{"name": "a", "mark": []}]}, "jobs[0]", "'marks'?"),
        ({"jobs": [{"name": "a", "marks": [1, "2"]}]}, "jobs[0].marks[1]", "whole number"),
        ({"limit": "4"}, "limit", "whole number"),
    ],
)
def test_errors_in_nested_timings_give_the_path(values, path, fact):
    with pytest.raises(famrun.FamrunError) as raised:
        read_timing(Nested, values, "T")
    assert str(raised.value).startswith((f"T {path}:", f"T {path} "))
    assert fact in str(raised.value)
