"""Each peer in an environment of its own, made on first use."""

import subprocess
import sys
from pathlib import Path

from platformdirs import user_cache_path

PEERS = {
    "inspect": ["inspect-ai==0.3.299", "openai"],
    # Later releases start a process for each rollout, which would flatter us.
    "verifiers": ["verifiers==0.1.14"],
    "phoenix": ["arize-phoenix==20.26.*", "opentelemetry-sdk==1.45.*"],
}


def bin_folder(peer: str) -> Path:
    folder = user_cache_path("evalsite-benchmarks") / peer
    stamp, wanted = folder / "installed.txt", "\n".join(PEERS[peer])
    if not stamp.exists() or stamp.read_text() != wanted:
        print(f"Installing {PEERS[peer][0]} into {folder}", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
        subprocess.run([folder / "bin" / "pip", "install", "--quiet", *PEERS[peer]], check=True)
        stamp.write_text(wanted)
    return folder / "bin"
