from pathlib import Path

from django.utils.crypto import get_random_string
from filelock import FileLock


def secret_key(home: Path) -> str:
    """The key kept in the data folder, made on first use, for its owner's eyes only."""
    path = home / "secret-key"
    if not path.exists():
        with FileLock(home / "setup.lock"):
            if not path.exists():
                draft = path.with_suffix(".new")
                draft.touch(mode=0o600)
                draft.write_text(get_random_string(64))
                draft.replace(path)
    return path.read_text().strip()
