"""A bound on saved predictions must not start TensorFlow, Keras or Numba."""

import subprocess
import sys

import pytest

CALLS = {
    "python": """
import thesis_repro
table = pandas.read_csv("test.csv")
result = thesis_repro.certify(predicted, holdout=(table[["a", "b"]], table["y"]))
result.save("out")
assert "at most" in str(result)
""",
    "evaluate": """
from thesis_repro.cli.main import main
flags = ["--predictions=predicted.npy", "--data=test.csv", "--label=y", "--out=out"]
assert main(["evaluate", *flags, "--metrics=f1", "--against=predicted.npy"]) == 0
assert main(["verify", "out"]) == 0
""",
    "command": """
from thesis_repro.cli.main import main
flags = ["--model=predicted.npy", "--holdout=test.csv", "--label=y", "--out=out"]
assert main(["certify", *flags]) == 0
assert main(["verify", "out"]) == 0
""",
}
SCRIPT = """
import sys, numpy, pandas
x = numpy.random.default_rng(0).normal(size=(300, 2))
pandas.DataFrame({{"a": x[:, 0], "b": x[:, 1], "y": (x.sum(axis=1) > 0) * 1}}).to_csv(
    "test.csv", index=False
)
numpy.save("predicted.npy", predicted := (x[:, 0] > 0) * 1)
{call}
assert not {{"tensorflow", "keras", "numba"}} & set(sys.modules)
"""


@pytest.mark.parametrize("call", CALLS)
def test_the_holdout_path_imports_no_heavy_library(call, tmp_path):
    script = SCRIPT.format(call=CALLS[call])
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    assert (tmp_path / "out" / "summary.html").exists()
