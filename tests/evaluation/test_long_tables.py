"""The `evaluate` command on a table that is read and checked in several blocks."""

import pandas as pd
import pytest

from thesis_repro.cli.main import main


@pytest.mark.parametrize("name", ["test.csv", "test.parquet"])
def test_an_id_is_found_again_at_the_other_end_of_the_table(name, rng, tmp_path, capsys):
    p = rng.random(60_000)
    ids = [f"C{row}" for row in range(len(p))]
    table = pd.DataFrame({"customer_id": ids, "churn": rng.binomial(1, p), "p": p})
    write = table.to_csv if name == "test.csv" else table.to_parquet
    command = ["evaluate", f"--data={tmp_path / name}", "--label=churn", "--predictions=p"]
    command += [f"--out={tmp_path / 'out'}"]
    write(tmp_path / name, index=False)
    assert main(command) == 0

    table.loc[len(p) - 1, "customer_id"] = "C0"
    write(tmp_path / name, index=False)
    assert main(command) == 2
    assert "has only 59,999 values in 60,000 rows" in capsys.readouterr().err
