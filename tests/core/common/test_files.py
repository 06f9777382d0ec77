"""Replacing a file: who may use it afterwards, and what a power cut would leave."""

import os
import struct

import pytest

import famrun


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "file.json"
    path.write_text("1")
    return path


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_a_file_keeps_its_owner_and_group(path):
    os.chown(path, 61001, 61002)
    famrun.write_atomically(path, ["2"], force=True)
    assert (path.read_text(), path.stat().st_uid, path.stat().st_gid) == ("2", 61001, 61002)


def test_a_private_file_is_private_while_it_is_written(path):
    def modes():
        yield " ".join(f"{each.stat().st_mode & 0o777:o}" for each in path.parent.iterdir())

    path.chmod(0o600)
    famrun.write_atomically(path, modes(), force=True)
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("600 600", 0o600)


def test_a_file_keeps_its_access_control_list(path):
    name, nobody = "system.posix_acl_access", 2**32 - 1
    # As `setfacl -m user:61001:r` leaves a private file. An entry is a tag, a mode and an id.
    entries = [(1, 6, nobody), (2, 4, 61001), (4, 0, nobody), (16, 4, nobody), (32, 0, nobody)]
    acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *entry) for entry in entries)
    try:
        os.setxattr(path, name, acl)
    except (AttributeError, OSError):
        pytest.skip("this file system has no access control lists")
    famrun.write_atomically(path, ["2"], force=True)
    assert os.getxattr(path, name) == acl


def test_the_file_and_then_its_folder_are_synced(path, monkeypatch):
    synced = []
    monkeypatch.setattr(os, "fsync", lambda file: synced.append(os.fstat(file).st_ino))
    famrun.write_atomically(path, ["2"], force=True)
    assert synced == [path.stat().st_ino, path.parent.stat().st_ino]


def test_a_replaced_file_has_the_time_of_its_replacement(path):
    os.utime(path, (0, 0))
    famrun.write_atomically(path, ["2"], force=True)
    assert path.stat().st_mtime > 0
