"""`python -m benchmarks [NAME…]` runs these, or all of them, and prints Markdown tables."""

import subprocess
import sys

from benchmarks.measure import ROOT

NAMES = ["running", "cart", "viewing", "pages", "live", "workers", "scale"]

if unknown := set(sys.argv[1:]) - set(NAMES):
    sys.exit(f"There is no benchmark named {unknown.pop()}. Choose from {', '.join(NAMES)}.")
statuses = [
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], cwd=ROOT).returncode
    for name in sys.argv[1:] or NAMES
]
sys.exit(any(statuses))
