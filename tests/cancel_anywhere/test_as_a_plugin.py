"""It behaves as a pytest plugin should, beside pytest's own features and other plugins."""

import re
import shlex
import shutil
import subprocess
import sys

import pytest

from support.cancel_cases import run_pytest, write

BANK = """
    import asyncio


    class Bank:
        def __init__(self):
            self.money = {"alice": 10, "bob": 0}

        async def store(self):
            await asyncio.sleep(0.001)

        async def transfer(self, amount):
            await self.store()
            self.money["alice"] -= amount
            await self.store()
            self.money["bob"] += amount
            await self.log()

        async def log(self):
            pass
"""

TEST_BANK = """
    import pytest
    from bank import Bank


    @pytest.fixture
    def anyio_backend():
        return "asyncio"


    def test_before():
        pass


    @pytest.mark.anyio
    async def test_transfer(cancel_anywhere):
        bank = Bank()
        async with cancel_anywhere() as stop:
            await bank.transfer(10)
        print("cancelled:", stop.cancelled)
        total = sum(bank.money.values())
        assert total == 10


    def test_after():
        pass
"""


@pytest.fixture(scope="module")
def bank(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bank")
    write(folder, bank=BANK, test_bank=TEST_BANK)
    return folder


@pytest.fixture(scope="module")
def failed(bank):
    return run_pytest(bank)


def printed_arguments(text):
    [command] = re.findall(r"^ *(pytest .*--cancel-at.*)$", text, re.M)
    return shlex.split(command)[1:]


def test_pytest_shows_one_test_with_one_result(failed):
    assert "1 failed, 2 passed" in failed.output
    assert list(failed.results) == ["test_before", "test_transfer", "test_after"]


def test_the_report_leads_with_the_users_line_and_marks_each_point(failed):
    result = failed.results["test_transfer"]
    assert result.message == "bank.py:15: the test fails after a cancel, at 3 of 6 points"
    assert re.findall(r"^ +(ok|FAIL) +(\d+)", result.text, re.M) == [("ok", "13"), ("FAIL", "15")]
    assert "assert 0 == 10" in result.text
    assert re.search(r"asyncio/tasks.py:\d+ in sleep", result.text)
    assert max(map(len, result.text.splitlines())) <= 80


def test_the_output_shown_is_that_of_the_failing_run_alone(failed):
    assert re.findall("^cancelled: .*", failed.output, re.M) == ["cancelled: True"]


def test_an_await_that_never_suspended_is_listed(failed):
    assert "bank.py:17: await self.log()" in failed.output


def test_the_printed_command_runs_that_point_alone_in_another_folder(bank, failed, tmp_path):
    arguments = printed_arguments(failed.results["test_transfer"].text)
    shutil.copytree(bank, tmp_path / "elsewhere")
    source = tmp_path / "elsewhere" / "bank.py"
    source.write_text(f"# An edit above the function keeps the ID.\n{source.read_text()}")
    again = run_pytest(tmp_path / "elsewhere", *arguments)
    assert again.only.message == "bank.py:16: the test fails after a cancel, at 1 of 1 point"
    assert printed_arguments(again.only.text) == arguments


def test_pdb_stops_in_the_cancelled_run(bank, failed):
    arguments = printed_arguments(failed.results["test_transfer"].text)
    session = run_pytest(bank, *arguments, "--pdb", stdin="p bank.money\nc\n")
    assert "{'alice': 0, 'bob': 0}" in session.output
    assert session.output.count("entering PDB") == 1
    assert session.status == 1


def test_pdb_does_not_hide_what_was_left_open(tmp_path):
    write(
        tmp_path,
        test_it="""
        def test_it(cancel_anywhere):
            with cancel_anywhere():
                file = open("log", "w")
                file.write("text")
                file.close()
        """,
    )
    arguments = printed_arguments(run_pytest(tmp_path).only.text)
    session = run_pytest(tmp_path, *arguments, "--pdb", stdin="p file.name * 2\nc\n")
    assert session.only.findings == {"unclosed"}
    assert "loglog" in session.output


def test_pdb_stops_at_the_point_when_no_assertion_failed(tmp_path):
    write(
        tmp_path,
        test_it="""
        import time

        def work(secret):
            try:
                time.sleep(0)
            except BaseException:
                pass

        def test_it(cancel_anywhere):
            with cancel_anywhere():
                work(6 * 7)
        """,
    )
    session = run_pytest(tmp_path, "--pdb", stdin="p f'secret is {secret}'\nc\n")
    assert "secret is 42" in session.output
    assert session.only.findings == {"swallowed"}


def test_an_id_that_is_not_there_is_an_error(bank, failed):
    file, _, point = printed_arguments(failed.results["test_transfer"].text)
    stale = run_pytest(bank, file, "--cancel-at", f"{point[:7]}00000000")
    assert "did not come to the point" in stale.only.text
    unknown = run_pytest(bank, "--cancel-at", "nonsense")
    assert unknown.status == pytest.ExitCode.USAGE_ERROR


def test_a_second_cancel_can_be_run_alone(tmp_path):
    write(
        tmp_path,
        test_it="""
        import asyncio, pytest

        @pytest.mark.asyncio
        async def test_it(cancel_anywhere):
            steps = []
            async with cancel_anywhere(by="twice"):
                try:
                    await asyncio.sleep(0)
                except asyncio.CancelledError:
                    steps.append("began")
                    await asyncio.sleep(0)
                    steps.clear()
                    raise
            assert not steps
        """,
    )
    plugins = ["pytest_asyncio.plugin"]
    arguments = printed_arguments(run_pytest(tmp_path, plugins=plugins).only.text)
    assert "and again at" in run_pytest(tmp_path, *arguments, plugins=plugins).only.prose


def test_exit_first_and_last_failed(bank):
    assert list(run_pytest(bank, "-x").results) == ["test_before", "test_transfer"]
    assert list(run_pytest(bank, "--lf").results) == ["test_transfer"]


def test_xdist_gives_the_same_report_and_summary(bank, failed):
    session = run_pytest(bank, "-n1", plugins=["xdist.plugin"])
    assert failed.results["test_transfer"].text in session.results["test_transfer"].text
    assert "6 points tried, 3 failed" in session.output


def test_coverage_counts_the_lines_that_only_a_cancel_reaches(tmp_path):
    write(
        tmp_path,
        test_it="""
        import time

        def test_it(cancel_anywhere):
            with cancel_anywhere():
                try:
                    time.sleep(0)
                except KeyboardInterrupt:
                    print("only after an interrupt")
                    raise
            print("after the block")
        """,
    )
    assert run_pytest(tmp_path, python=["-m", "coverage", "run", "--source=."]).status == 0
    report = [sys.executable, "-m", "coverage", "report", "--format=total"]
    assert subprocess.check_output(report, cwd=tmp_path, text=True).strip() == "100"


def test_a_time_limit_is_for_each_run(tmp_path):
    write(
        tmp_path,
        test_it="""
        import signal, time

        def test_that_uses_up_half_of_its_time(cancel_anywhere):
            seconds_left, _ = signal.setitimer(signal.ITIMER_REAL, 100)
            assert seconds_left > 100
            with cancel_anywhere():
                time.sleep(0)
        """,
    )
    session = run_pytest(tmp_path, "--timeout=200", plugins=["pytest_timeout"])
    assert session.only.outcome == "passed"


@pytest.mark.slow
@pytest.mark.parametrize("limit", [["--timeout=2"], []], ids=["pytest-timeout", "its own"])
def test_a_test_that_hangs_after_the_block_fails(tmp_path, limit):
    write(
        tmp_path,
        test_it="""
        import asyncio, pytest

        @pytest.mark.asyncio
        async def test_it(cancel_anywhere):
            lock = asyncio.Lock()
            async with cancel_anywhere(timeout=0.1):
                await lock.acquire()
                await asyncio.sleep(0)
                lock.release()
            await lock.acquire()

        def test_next():
            pass
        """,
    )
    session = run_pytest(tmp_path, *limit, plugins=["pytest_timeout", "pytest_asyncio.plugin"])
    assert session.results["test_it"].findings == {"the test fails" if limit else "hang"}
    assert session.results["test_next"].outcome == "passed"


FEATURES = """
    import asyncio, builtins, gc, io, os, signal, socket, subprocess, sys, threading, time
    import unittest, warnings
    from concurrent.futures import ThreadPoolExecutor
    from unittest import mock

    import pytest

    LOG = []

    def everything():
        owners = [
            asyncio, asyncio.BaseEventLoop, builtins, io, os, socket.socket, subprocess.Popen,
            threading.Thread, ThreadPoolExecutor, mock.AsyncMockMixin, mock.CallableMixin,
        ]
        hooks = [sys.getprofile(), sys.gettrace(), threading.getprofile()]
        return [dict(vars(owner)) for owner in owners], hooks, set(os.environ)

    @pytest.fixture(scope="module")
    def wide():
        LOG.append("wide up")
        yield
        print("wide is torn down after", len(LOG), "entries")

    @pytest.fixture
    def narrow(wide):
        LOG.append("narrow up")
        return []

    class TestInAClass:
        def setup_method(self):
            assert not hasattr(self, "steps")
            self.steps = []

        @pytest.mark.parametrize("number", [1, 2])
        def test_fresh(self, cancel_anywhere, narrow, number, record_property, tmp_path):
            assert (narrow, list(tmp_path.iterdir())) == ([], [])
            narrow.append(number)
            record_property(f"run {len(LOG)}", number)
            with cancel_anywhere():
                (tmp_path / "file").write_text("text")

        @pytest.mark.asyncio
        async def test_nothing_stays_patched(self, cancel_anywhere):
            loop = asyncio.get_running_loop()
            before = everything(), set(vars(loop)), threading.active_count()
            async with cancel_anywhere(by=["cancel", "scope"]):
                await asyncio.gather(mock.AsyncMock()())
            with cancel_anywhere():
                mock.Mock()()
            assert (everything(), set(vars(loop)), threading.active_count()) == before
            assert loop.get_task_factory() is None

    def test_wide_fixtures_are_made_once(wide):
        assert LOG.count("wide up") == 1
        assert LOG.count("narrow up") == 2 * 4
        assert gc.get_freeze_count() == 0
        assert signal.getsignal(signal.SIGURG) == signal.SIG_DFL

    def test_second_of_two_blocks(cancel_anywhere):
        with cancel_anywhere() as first:
            time.sleep(0)
        with cancel_anywhere() as second:
            time.sleep(0)
        assert not (first.cancelled and second.cancelled)
        assert not second.cancelled

    @pytest.mark.xfail(strict=True)
    def test_known_fault(cancel_anywhere):
        with cancel_anywhere() as stop:
            time.sleep(0)
        assert not stop.cancelled

    @pytest.mark.xfail(strict=True)
    def test_fault_that_was_fixed(cancel_anywhere):
        with cancel_anywhere():
            time.sleep(0)

    def test_skipped(cancel_anywhere):
        pytest.skip("not today")

    def test_control_fails(cancel_anywhere):
        with cancel_anywhere():
            time.sleep(0)
        assert 1 == 2

    @pytest.fixture
    def bad_teardown():
        yield
        raise OSError("always")

    def test_teardown_always_fails(cancel_anywhere, bad_teardown):
        with cancel_anywhere():
            time.sleep(0)

    def test_warns_once(cancel_anywhere):
        warnings.warn("an ordinary warning")
        with cancel_anywhere():
            time.sleep(0)

    @pytest.mark.asyncio
    @mock.patch("os.getlogin", mock.Mock())
    async def test_decorated(cancel_anywhere):
        async with cancel_anywhere() as stop:
            await asyncio.sleep(0)
        assert not stop.cancelled

    class TestUnittest(unittest.IsolatedAsyncioTestCase):
        @pytest.fixture(autouse=True)
        def _take(self, cancel_anywhere):
            self.cancel_anywhere = cancel_anywhere

        async def test_unittest(self):
            async with self.cancel_anywhere() as stop:
                await asyncio.sleep(0)
            self.assertFalse(stop.cancelled)

        def test_unittest_without_a_block(self):
            pass

    def test_patch_inside_a_block(cancel_anywhere, monkeypatch):
        with cancel_anywhere():
            monkeypatch.setattr(builtins, "open", None)
            time.sleep(0)

    def test_what_was_not_covered(cancel_anywhere):
        assert type(open) is type(len)
        with cancel_anywhere():
            try:
                time.sleep(0)
            finally:
                os.listdir()
            assert "only inside"

    def test_long_loop(cancel_anywhere, wide):
        with cancel_anywhere():
            for _ in range(1000):
                os.listdir()
"""


@pytest.fixture(scope="module")
def features(tmp_path_factory):
    folder = tmp_path_factory.mktemp("features")
    write(folder, test_features=FEATURES)
    return run_pytest(folder, "-v", "-rP", plugins=["pytest_asyncio.plugin"])


def test_each_feature_has_the_result_that_pytest_would_give(features):
    outcomes = {name: result.outcome for name, result in features.results.items()}
    assert outcomes == {
        "test_fresh[1]": "passed",
        "test_fresh[2]": "passed",
        "test_nothing_stays_patched": "passed",
        "test_wide_fixtures_are_made_once": "passed",
        "test_second_of_two_blocks": "failure",
        "test_known_fault": "skipped",
        "test_fault_that_was_fixed": "failure",
        "test_skipped": "skipped",
        "test_control_fails": "failure",
        "test_teardown_always_fails": "error",
        "test_warns_once": "passed",
        "test_decorated": "failure",
        "test_unittest": "failure",
        "test_unittest_without_a_block": "passed",
        "test_patch_inside_a_block": "passed",
        "test_what_was_not_covered": "passed",
        "test_long_loop": "passed",
    }, features.output
    results = features.results
    assert "at 1 of 2 points" in results["test_second_of_two_blocks"].message
    assert results["test_control_fails"].message == "assert 1 == 2"
    assert results["test_decorated"].findings == {"the test fails"}
    assert results["test_unittest"].findings == {"the test fails"}
    assert len(results["test_fresh[1]"].properties) == 1
    assert features.output.count("UserWarning: an ordinary warning") == 1
    assert features.output.count("wide is torn down") == 1
    assert re.search(r"`__exit__`, so they have no point:\n.*: os.listdir\(\)", features.output)
    assert re.search(r'a cancel skips them:\n.*: assert "only inside"', features.output)
    assert "test_long_loop: 4 points tried, 996 left out of loops" in features.output


def test_a_real_ctrl_c_ends_pytest(tmp_path):
    write(
        tmp_path,
        test_it="""
        import signal, time

        def test_it(cancel_anywhere):
            with cancel_anywhere():
                time.sleep(0)
                signal.raise_signal(signal.SIGINT)
        """,
    )
    assert run_pytest(tmp_path).status == pytest.ExitCode.INTERRUPTED


def test_a_suite_that_does_not_use_it_imports_nothing_more(tmp_path):
    write(
        tmp_path,
        test_it="""
        import sys

        def test_it():
            loaded = sorted(name for name in sys.modules if name.startswith("famrun"))
            assert [name.partition(".")[2] for name in loaded] == ["", "plugin", "stash"]
        """,
    )
    session = run_pytest(tmp_path)
    assert session.only.outcome == "passed"
    assert "cancel_anywhere =" not in session.output
