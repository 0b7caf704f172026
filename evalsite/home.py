from pathlib import Path

from django.utils.crypto import get_random_string
from filelock import FileLock


def prepare_home(home: Path) -> str:
    """Make the data folder, for its owner's eyes only, and return the secret key kept in it."""
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    path = home / "secret-key"
    if not path.exists():
        with FileLock(home / "setup.lock"):
            if not path.exists():
                draft = path.with_suffix(".new")
                draft.touch(mode=0o600)
                draft.write_text(get_random_string(64))
                draft.replace(path)
    return path.read_text().strip()
