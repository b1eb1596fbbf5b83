"""This module has the command that predicts with a saved result."""

import sys
import textwrap
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from thesis_repro.backends.choice import switch_to_tensorflow
from thesis_repro.cli.options import Options
from thesis_repro.errors import UserError
from thesis_repro.startup import import_tensorflow
from thesis_repro.store.files import read_json, require_writable


def predict(options: Options, arguments: Sequence[str]) -> int:
    """Run `thesis-repro predict`, and return its exit status."""
    given = options.own
    if len(arguments) != 1 or not given.data:
        raise UserError("`predict` takes the folder of a result, and needs --data=FILE.")
    out = _output_file(options.out, Path(given.data).expanduser())
    from thesis_repro.certification.evaluation.result import NO_MODEL
    from thesis_repro.certification.saving.load import folder_of
    from thesis_repro.certification.saving.verified_ledger import verified_content

    folder = folder_of(arguments[0])
    if "evaluation" in read_json(folder / "certificate.json"):
        raise UserError(NO_MODEL)
    switch_to_tensorflow()
    import_tensorflow(options.sweep.threads)
    from thesis_repro.certification.saving.saved_result import result_in
    from thesis_repro.cli.own_files import table_flags
    from thesis_repro.data.prediction_files import write_predictions
    from thesis_repro.data.user_files import DataReader
    from thesis_repro.networks.graph.pretrained import needs_antialiasing
    from thesis_repro.networks.model_files import load_model

    model = None
    if given.model:
        model = load_model(Path(given.model).expanduser(), allow_code=given.allow_code)
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always", UserWarning)
        result = result_in(folder, verified_content(folder), model, given.allow_code)
        predictor = result.predictor
        reader = DataReader(
            predictor.classifier.specs,
            table_flags(given),
            predictor.reading,
            antialias=needs_antialiasing(predictor.classifier.model),
        )
        x = reader.read_inputs(given.data)
        scores = predictor.scores(x, options.seed if "seed" in options.given else None)
    columns = _where_from(x, len(scores), predictor.reading, reader.file_names)
    write_predictions(out, columns | _predictions(predictor, scores))
    noted = [str(each.message) for each in warned if each.category is UserWarning]
    for note in [*reader.notes, *noted]:
        print(f"thesis-repro: note: {note}", file=sys.stderr)
    print(textwrap.fill(str(result), 96))
    print(f"\nWritten to {out}: its predictions for {len(scores):,} rows")
    return 0


def _output_file(out: Path, data: Path) -> Path:
    if out.suffix.lower() != ".csv":
        if out.suffix and not out.is_dir():
            raise UserError(f"--out must be a .csv file or a folder, not {out}.")
        out = out / "predictions.csv"
    if out.exists() and data.exists() and out.samefile(data):
        raise UserError(f"The predictions would replace {data}. Give another --out.")
    require_writable(out.parent, "--out")
    return out


def _where_from(x: Any, rows: int, reading: Any, file_names: Sequence[str]) -> dict[str, Any]:
    """Return the columns that tie each prediction to its example: its place, and its ids."""
    from thesis_repro.data.annotated import annotated
    from thesis_repro.data.columns import columns_of
    from thesis_repro.data.kinds.column import GROUP, ID, IGNORED
    from thesis_repro.data.origin import origin_of

    if file_names:
        return {"file": file_names}
    given = annotated(x)
    lines = origin_of(given.inputs, "").lines
    columns: dict[str, Any] = {"row": np.arange(rows)} if lines is None else {"line": lines}
    if reading.table:
        table = {**(columns_of(given.inputs, "--data") or {}), **given.other_columns}
        for column in reading.table.columns:
            if column.kind in (ID, GROUP, IGNORED) and column.name in table:
                columns.setdefault(column.name, table[column.name])
    return columns


def _predictions(predictor: Any, scores: np.ndarray) -> dict[str, Any]:
    """Return the columns of labels, and of probabilities unless the labels are numbers."""
    from thesis_repro.data.labels import CLASSES, NUMBERS

    task = predictor.classifier.loss.task
    labels = np.asarray(predictor.labels(scores)).reshape(len(scores), -1)
    names = [str(place + 1) for place in range(labels.shape[1])]
    if task != CLASSES:
        names = predictor.reading.label_columns or names
    columns = {f"prediction_{name}": each for name, each in zip(names, labels.T, strict=True)}
    if len(columns) == 1:
        columns = {"prediction": labels[:, 0]}
    if task == NUMBERS:
        return columns
    chances = predictor.probabilities(scores).astype(np.float32).T
    names = predictor.classes if task == CLASSES else names
    return columns | {f"probability_{n}": each for n, each in zip(names, chances, strict=True)}
