"""Scratch environments. They borrow this one's libraries, so nothing is downloaded."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

from support.episodes import ROOT


def copy_of_the_project(folder):
    """The files that make up the distribution, and nothing that is lying beside them."""
    for name in ("core", "plugins"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, folder)
    return folder


class Scratch:
    """An environment in which famrun itself is importable only once it is installed."""

    def __init__(self, folder):
        self.folder = folder
        venv.create(folder / "env", symlinks=True)
        self.bin = folder / "env" / "bin"
        site = sysconfig.get_path("purelib", vars={"base": str(folder / "env")})
        # A folder named in a .pth file is searched, but its own .pth files are not read. So an
        # editable famrun there stays out of reach.
        Path(site, "borrowed.pth").write_text(sysconfig.get_path("purelib"))
        self.environment = os.environ | {
            "PATH": f"{self.bin}{os.pathsep}{os.environ['PATH']}",
            "PIP_NO_INDEX": "1",
            "PIP_NO_BUILD_ISOLATION": "0",  # pip reads this as the value of "build isolation".
        }

    def install(self, *sources):
        self.run("python", "-m", "pip", "install", "--no-deps", "--ignore-installed", *sources)

    def run(self, program, *args, status=0):
        done = subprocess.run(
            [self.bin / program, *args],
            cwd=self.folder,
            env=self.environment,
            capture_output=True,
            text=True,
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout


def build(project, out):
    """Build the source distribution, and the wheel from that."""
    command = [sys.executable, "-m", "build", "--no-isolation", "--outdir", out, project]
    subprocess.run(command, check=True, capture_output=True)
    return next(out.glob("*.whl")), next(out.glob("*.tar.gz"))
