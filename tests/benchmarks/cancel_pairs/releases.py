"""Install each release into a folder of its own, which later runs reuse."""

import getpass
import subprocess
import sys
import tempfile
from pathlib import Path

CACHE = Path(tempfile.gettempdir(), f"famrun-cancel-pairs-{getpass.getuser()}")


def install(pair, version):
    """The folder that holds this release and what it needs."""
    pins = [f"{pair.package}=={version}", *pair.beside]
    CACHE.mkdir(mode=0o700, exist_ok=True)
    folder = CACHE / "+".join([sys.implementation.cache_tag, *pins])
    if not folder.exists():
        # An install that is interrupted must not look finished.
        draft = Path(tempfile.mkdtemp(dir=CACHE))
        command = [
            sys.executable,
            "-m",
            "pip",
            "install",
            "--target",
            draft / "site-packages",
            *pins,
        ]
        pip = subprocess.run(command, capture_output=True, text=True)
        if pip.returncode:
            sys.exit(f"Error: pip could not install {' and '.join(pins)}.\n{pip.stderr}")
        draft.rename(folder)
    # cancel_anywhere tells a library from your own code by the name of this folder.
    return folder / "site-packages"
