#!/usr/bin/env python3
"""Set up `.venv` in this checkout, and use it. It needs nothing but Python.

python3 scripts/dev.py demo     any evalsite command
python3 scripts/dev.py test     pytest, with any further arguments
python3 scripts/dev.py setup    only install
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = str(ENVIRONMENT / "bin" / "python")


def install(extras: str) -> None:
    """Again only when pyproject.toml has changed, or more is needed."""
    project = (ROOT / "pyproject.toml").read_text()
    stamp = ENVIRONMENT / f"installed{extras}.toml"
    if stamp.exists() and stamp.read_text() == project:
        return
    print("Installing into .venv. This takes a minute or two, once.", file=sys.stderr)
    if not Path(PYTHON).exists():
        venv.create(ENVIRONMENT, with_pip=True, symlinks=True)
    if subprocess.run(
        [PYTHON, "-m", "pip", "install", "--quiet", "--editable", f"{ROOT}{extras}"]
    ).returncode:
        sys.exit("pip could not install evalsite. Its message is above.")
    stamp.write_text(project)


def main(arguments: list[str]) -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("evalsite needs Python 3.11 or later.")
    if not arguments:
        sys.exit(__doc__)
    os.environ["PATH"] = f"{ENVIRONMENT / 'bin'}{os.pathsep}{os.environ['PATH']}"
    if arguments[0] not in ("test", "setup"):
        install("")
        os.execv(PYTHON, [PYTHON, "-P", "-m", "evalsite", *arguments])
    install("[dev,cluster,miniwob]")
    if arguments[0] == "test":
        os.chdir(ROOT)
        os.execv(PYTHON, [PYTHON, "-m", "pytest", "--numprocesses=auto", "--maxprocesses=4", *arguments[1:]])


if __name__ == "__main__":
    main(sys.argv[1:])
