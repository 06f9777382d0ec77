"""Each finding in synchronous code, and the places where there must be no point."""

import asyncio
import contextlib
import json
import logging
import os
import pickle
import queue
import socket
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import MagicMock, Mock

import pytest

finds = pytest.mark.finds


class SoftTimeLimit(Exception):
    pass


def write_json(file, value):
    json.dump(value, file)


def write_by_print(file, value):
    print(json.dumps(value), file=file)


def save_in_place(path, value, write):
    with path.open("w") as file:
        write(file, value)


def save_by_rename(path, value, write):
    descriptor, temporary = tempfile.mkstemp(dir=path.parent)
    try:
        with os.fdopen(descriptor, "w") as file:
            write(file, value)
        os.replace(temporary, path)  # noqa: PTH105
    except BaseException:
        os.unlink(temporary)  # noqa: PTH108
        raise


def check_save(block, folder, save, write):
    path, old, new = folder / "settings.json", {"a": 1}, {"a": 2}
    path.write_text(json.dumps(old))
    with block as stop:
        save(path, new, write)
    assert json.loads(path.read_text()) in ([old, new] if stop.cancelled else [new])
    assert list(folder.iterdir()) == [path]


@finds("the test fails", saying="half written")
@pytest.mark.parametrize("write", [write_json, write_by_print])
def test_faulty_write_in_place(cancel_anywhere, tmp_path, write):
    check_save(cancel_anywhere(), tmp_path, save_in_place, write)


@pytest.mark.parametrize("write", [write_json, write_by_print])
def test_correct_write_and_rename(cancel_anywhere, tmp_path, write):
    block = cancel_anywhere(by=[KeyboardInterrupt, SystemExit, SoftTimeLimit])
    check_save(block, tmp_path, save_by_rename, write)


@finds("the test fails", saying="before pickle.dump")
def test_faulty_pickle_in_place(cancel_anywhere, tmp_path):
    path = tmp_path / "state"
    path.write_bytes(pickle.dumps(1))
    with cancel_anywhere(), path.open("wb") as file:
        pickle.dump(2, file)
    assert path.read_bytes()


@pytest.fixture
def database():
    with contextlib.closing(sqlite3.connect(":memory:", isolation_level=None)) as connection:
        connection.execute("create table money (name, amount)")
        connection.execute("insert into money values ('alice', 10), ('bob', 0)")
        yield connection


def move(database):
    database.execute("update money set amount = amount - 5 where name = 'alice'")
    database.execute("update money set amount = amount + 5 where name = 'bob'")


def amounts(database):
    return [amount for (amount,) in database.execute("select amount from money")]


@finds("the test fails", saying="Connection.execute")
def test_faulty_without_a_transaction(cancel_anywhere, database):
    with cancel_anywhere():
        move(database)
    assert sum(amounts(database)) == 10


def test_correct_with_a_transaction(cancel_anywhere, database):
    with cancel_anywhere(), database:
        database.execute("begin")
        move(database)
    assert sum(amounts(database)) == 10


@finds("the test fails", saying="after the effect of Connection.")
@pytest.mark.parametrize("commit", [lambda it: it.commit(), lambda it: it.execute("commit")])
def test_faulty_retry_after_a_commit(cancel_anywhere, database, commit):
    def job():
        with database:
            database.execute("begin")
            move(database)
            commit(database)

    with cancel_anywhere() as stop:
        job()
    if stop.cancelled:
        job()
    assert amounts(database) == [5, 5]


@contextlib.contextmanager
def transaction(database):
    try:
        yield
    except BaseException:
        database.rollback()
        raise
    database.commit()


@finds("the test fails", saying="after the effect of the commit that ends a `with`")
@pytest.mark.parametrize("manager", [transaction, lambda database: database])
def test_faulty_retry_after_the_commit_of_a_with(cancel_anywhere, database, manager):
    def job():
        with manager(database):
            database.execute("begin")
            move(database)

    with cancel_anywhere() as stop:
        job()
    if stop.cancelled:
        job()
    assert amounts(database) == [5, 5]


@finds("the test fails", saying="under `if not stop.cancelled:`")
def test_faulty_use_of_a_result(cancel_anywhere):
    with cancel_anywhere():
        result = Mock(return_value=1)()
    assert result == 1


def test_correct_use_of_a_result(cancel_anywhere):
    with cancel_anywhere() as stop:
        result = Mock(return_value=1)()
    if not stop.cancelled:
        assert result == 1


@finds("the test fails", saying="after the effect of socket.sendall")
def test_faulty_retry_after_a_send(cancel_anywhere):
    ours, theirs = socket.socketpair()
    with ours, theirs:
        with cancel_anywhere() as stop:
            ours.sendall(b"pay")
        if stop.cancelled:
            ours.sendall(b"pay")
        assert theirs.recv(100) == b"pay"


def fulfil(gateway, mailer, key):
    gateway.charge(key or object())
    try:
        mailer.send()
    except ConnectionError:
        gateway.refund()
        raise


def check_retry(block, key):
    charges = set()
    gateway = Mock(**{"charge.side_effect": charges.add})
    with block as stop:
        fulfil(gateway, Mock(), key)
    if stop.cancelled:
        fulfil(gateway, Mock(), key)
    assert len(charges) == 1


@finds("the test fails", saying="after the effect of the mock charge")
def test_faulty_retry_charges_twice(cancel_anywhere):
    check_retry(cancel_anywhere(by=SoftTimeLimit), key=None)


def test_correct_retry_with_an_idempotency_key(cancel_anywhere):
    check_retry(cancel_anywhere(by=SoftTimeLimit), key="order 7")


def nap_catching(caught):
    try:  # noqa: SIM105
        time.sleep(0)
    except caught:
        pass


@finds("swallowed", saying="in nap_catching")
@pytest.mark.parametrize(
    ("by", "caught"), [(KeyboardInterrupt, BaseException), (SoftTimeLimit, Exception)]
)
def test_faulty_swallowed(cancel_anywhere, by, caught):
    with cancel_anywhere(by=by):
        nap_catching(caught)


@finds("swallowed")
def test_faulty_swallowed_keyboard_interrupt_by_name(cancel_anywhere):
    with cancel_anywhere(), contextlib.suppress(KeyboardInterrupt):
        time.sleep(0)


def test_correct_swallowed(cancel_anywhere):
    with cancel_anywhere(by=[KeyboardInterrupt, SoftTimeLimit]):
        nap_catching(OSError)


@pytest.mark.parametrize("retries", [False, True])
def test_correct_handler_that_names_the_exception(cancel_anywhere, retries):
    with cancel_anywhere(by=SoftTimeLimit):
        try:
            time.sleep(0)
        except (OSError, SoftTimeLimit) as error:
            if retries:
                raise RuntimeError("retry") from error


@finds("wrong_exception", saying="UnboundLocalError")
def test_faulty_wrong_exception(cancel_anywhere, tmp_path):
    with cancel_anywhere():
        try:
            file = (tmp_path / "log").open("w")
        finally:
            file.close()


def work_beside_a_thread(over, stops_it):
    thread = threading.Thread(target=over.wait)
    thread.start()
    try:
        time.sleep(0)
        over.set()
    finally:
        if stops_it:
            over.set()
        thread.join()


@finds("hang", saying="in work_beside_a_thread")
def test_faulty_hang(cancel_anywhere):
    with cancel_anywhere(timeout=0.2):
        work_beside_a_thread(threading.Event(), stops_it=False)


def test_correct_hang(cancel_anywhere):
    with cancel_anywhere():
        work_beside_a_thread(threading.Event(), stops_it=True)


@finds("hang")
def test_faulty_hang_that_ignores_everything(cancel_anywhere):
    seconds = 0
    with cancel_anywhere(timeout=0.1):
        while True:
            try:
                time.sleep(seconds)
                break
            except BaseException:
                seconds = 60


@finds("left_running", saying="The thread Event.wait")
def test_faulty_thread_left(cancel_anywhere):
    over = threading.Event()
    with cancel_anywhere(timeout=0.3):
        threading.Thread(target=over.wait).start()
        time.sleep(0)
        over.set()


@finds("left_running", saying="sleep(30)")
def test_faulty_process_left(cancel_anywhere):
    with cancel_anywhere(timeout=0.3, allow=["unclosed"]):
        child = subprocess.Popen([sys.executable, "-S", "-c", "import time; time.sleep(30)"])
        time.sleep(0)
        child.kill()
        child.poll()


@finds("unclosed", saying="unclosed file")
def test_faulty_unclosed(cancel_anywhere, tmp_path):
    with cancel_anywhere():
        file = (tmp_path / "log").open("w")
        file.write("line")
        file.close()


def send_slowly(outbox):
    time.sleep(0.05)
    outbox.append("email")


@finds("late_effect")
def test_faulty_late_effect(cancel_anywhere):
    outbox = []
    with ThreadPoolExecutor() as pool, cancel_anywhere(watch=lambda: len(outbox)):
        pool.submit(send_slowly, outbox).result()


def test_correct_late_effect(cancel_anywhere):
    outbox = []
    with cancel_anywhere(watch=lambda: len(outbox)):
        thread = threading.Thread(target=send_slowly, args=[outbox])
        thread.start()
        try:
            time.sleep(0)
        finally:
            thread.join()


@finds("not_reached", saying="no call that can wait")
def test_faulty_no_point(cancel_anywhere):
    with cancel_anywhere():
        print(sorted([2, 1]))
        logging.getLogger().warning("Logging has no points.")
        import this  # noqa: F401


@finds("not_reached", saying="Write an `async def` test")
def test_faulty_runs_a_loop(cancel_anywhere):
    with cancel_anywhere():
        asyncio.run(asyncio.sleep(0))


def test_correct_use_of_the_standard_library(cancel_anywhere):
    lock, items = threading.Lock(), queue.Queue()
    with socket.create_server(("127.0.0.1", 0)) as server, cancel_anywhere():
        lock.acquire()
        try:
            items.put(1)
            items.get()
        finally:
            lock.release()
        with socket.create_connection(server.getsockname()) as connection:
            connection.sendall(b"hello")
        with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile(dir=folder) as file:
            file.write(b"hello")
        subprocess.run([sys.executable, "-S", "-c", ""], check=True, capture_output=True)
    assert not lock.locked()


def test_correct_use_of_mocked_resources(cancel_anywhere):
    pool, lock, logger = Mock(), MagicMock(), Mock(name="logger")
    with cancel_anywhere():
        connection = pool.take()
        logger.info("Got it.")
        connection.prepare()
        try:
            with lock:
                connection.query()
        finally:
            pool.release(connection)
    assert pool.take.call_count == pool.release.call_count
    assert lock.__enter__.call_count == lock.__exit__.call_count


@finds("the test fails", saying="before time.sleep")
def test_faulty_wait_before_the_try(cancel_anywhere):
    lock = threading.Lock()
    with cancel_anywhere():
        lock.acquire()
        time.sleep(0)
        try:
            pass
        finally:
            lock.release()
    assert not lock.locked()


@finds("the test fails", saying="before time.sleep")
def test_faulty_in_a_block_that_is_itself_in_clean_up(cancel_anywhere):
    try:
        steps = []
    finally:
        with cancel_anywhere():
            time.sleep(0)
            steps.append(1)
    assert steps
