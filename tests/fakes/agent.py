"""A command agent whose behaviour is the first word of its prompt. It also stands in for `bun`.

It appends its own process id, and those of its children, to `pids` in the folder that it runs in.
"""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

SLEEPER = [sys.executable, "-S", "-c", "import time; time.sleep(600)"]


def record(*pids):
    with Path("pids").open("a") as file:
        file.write("".join(f"{pid}\n" for pid in pids))


def say(**message):
    print(json.dumps(message), flush=True)


def answer(task):
    word, _, rest = task["prompt"].partition(" ")
    result = {
        "id": task["id"],
        "response": rest,
        "actions_taken": ["REPLY"],
        "duration_ms": 7,
        "success": True,
    }
    if Path("answers").is_dir():
        result["response"] = Path("answers", f"{task['id']}.md").read_text()
    match word:
        case "noise":
            sys.stdout.buffer.write(b"booting\n{not json\n\xff\xfe\n[1]\n" + b'{"a":' * 5000 + b"\n")
            say(level="info", id=3, msg="a log line")
            say(**result)
            say(level="info", success=True)
            return
        case "crash":
            sys.exit(f"out of {os.environ.get('SHOP_API_KEY', 'memory')}")
        case "silent":
            sys.exit(0)
        case "stubborn" | "litter":
            record(subprocess.Popen(SLEEPER).pid, subprocess.Popen(SLEEPER, start_new_session=True).pid)
            if word == "stubborn":
                signal.signal(signal.SIGTERM, signal.SIG_IGN)
                Path("stuck").touch()
                time.sleep(600)
        case "hang":
            print("waiting for the model", file=sys.stderr)
            Path("stuck").touch()
            time.sleep(600)
        case "flood":
            while True:
                sys.stdout.write((rest + "\n" if rest else "x") * 65536)
        case "wrong":
            result["id"] = "another"
        case "twice":
            say(**result)
        case "quit":
            say(**result)
            time.sleep(0.2)
            sys.exit(3)
        case "linger":
            say(**result)
            time.sleep(600)
        case "fail":
            result |= {"success": False, "error": rest}
        case "big":
            result["response"] = "word " * 1_000_000
        case "inspect":
            seen = {"task": task, "env": dict(os.environ), "argv": sys.argv[1:], "pid": os.getpid()}
            result["response"] = json.dumps(seen)
        case "script":
            *events, extra = json.loads(rest)
            for event in events:
                say(**event)
            result |= extra
    say(**result)


if __name__ == "__main__":
    record(os.getpid())
    if "--task" in sys.argv:
        answer(json.loads(Path(sys.argv[sys.argv.index("--task") + 1]).read_text()))
    elif "--server" in sys.argv:
        for line in sys.stdin:
            answer(json.loads(line))
    else:
        answer(json.load(sys.stdin))
