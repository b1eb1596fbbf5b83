"""What the checks on the data add to a call, against the last release that lacked them."""

import argparse
import json
import statistics
import subprocess
import sys
from pathlib import Path

from benchmarks.timing import environment

_WITHOUT_CHECKS = "1e76267"
_ROUNDS = 3


def checks(options: argparse.Namespace) -> None:
    """Print each call's processor time, and its ratio to that of the release."""
    rounds = [(_seconds(_WITHOUT_CHECKS), _seconds(None)) for _ in range(_ROUNDS)]
    for name in rounds[0][0]:
        before, now = (statistics.median(pair[side][name] for pair in rounds) for side in (0, 1))
        print(f"{name}: {now:.2f} s, against {before:.2f} s for 0.2.0: {now / before:.2f}")


def _seconds(commit: str | None) -> dict[str, float]:
    program = [sys.executable, str(Path(__file__).with_name("checked_calls.py"))]
    done = subprocess.run(program, env=environment(commit), capture_output=True, check=True)
    return dict(json.loads(done.stdout))
