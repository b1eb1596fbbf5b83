"""Finds the inputs and labels in the file or folder that a user names. Nothing is unpickled."""

import contextlib
import dataclasses
import math
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.npyio import NpzFile

from thesis_repro.data.examples import InputSpec, require_size
from thesis_repro.data.image_folders import read_image_folders
from thesis_repro.data.tables import read_table
from thesis_repro.errors import UserError, first_line

_INPUT_NAMES = ("x", "images", "inputs", "features", "data", "arr_0")
_LABEL_NAMES = ("y", "labels", "label", "targets", "target", "arr_1")
_TRAINING, _HELD_OUT = ("train",), ("holdout", "test")


@dataclasses.dataclass
class DataReader:
    """Reads the training data and then the held-out data, whose columns it matches by name."""

    specs: Sequence[InputSpec]
    label: str | None = None
    decimal: str | None = None
    columns: Sequence[str] | None = None  # a table's inputs in order; by default, the first's

    def read(self, name: str, *, held_out: bool = False) -> tuple[Any, np.ndarray]:
        path = Path(name).expanduser()
        if not path.exists() and name.lower().count(".npy") == 2:
            first, second = re.split(r"(?i)(?<=\.npy),", name, maxsplit=1)
            return _read_npy(first), _read_npy(second)
        if path.is_dir():
            return read_image_folders(path, self.specs[0])
        with _reading(path):
            try:
                found = np.load(path, mmap_mode="r", allow_pickle=False)
            except ValueError:
                found = None
            if isinstance(found, NpzFile):
                with found:
                    return self._from_archive(found, path, _HELD_OUT if held_out else _TRAINING)
        if found is not None:
            if held_out or not self.label or not Path(self.label).expanduser().is_file():
                flag = "--holdout" if held_out else "--data"
                raise UserError(f"{path} is one array. Name two files: {flag}=x.npy,y.npy")
            return found, _read_npy(self.label)
        x, y = read_table(path, self.label, self.decimal, self.columns)
        self.columns = list(x.columns)
        return {name: x[name].to_numpy() for name in x} if len(self.specs) > 1 else x, y

    def _from_archive(self, archive: Any, path: Path, splits: Sequence[str]) -> tuple[Any, Any]:
        names = [member[:-4] for member in archive.zip.namelist() if member.endswith(".npy")]
        if not names:
            raise ValueError("it holds no arrays (save a workbook as CSV)")
        label = self.label if self.label in names else _pick(names, _LABEL_NAMES, splits)
        own = [spec.name for spec in self.specs]
        inputs = own if set(own) <= set(names) else [_pick(names, _INPUT_NAMES, splits)]
        if label is None or None in inputs:
            raise ValueError(f"it needs arrays named x and y, and has {', '.join(names)}")
        for name in (*inputs, label):
            _require_stored_size(archive.zip, f"{name}.npy", path)
        arrays = [archive[name] for name in inputs]
        return arrays if len(arrays) > 1 else arrays[0], archive[label]


def read_rows(text: str) -> np.ndarray:
    """Row numbers, from a file or from a list such as 0:1000,1500. `none` means no rows."""
    path = Path(text).expanduser()
    if text.lower().endswith(".npy"):
        return np.array(_read_npy(text))
    if text and not re.fullmatch(r"[\d:,\s]+", text) and path.is_file():
        text = path.read_text(encoding="utf-8-sig", errors="replace")
    rows = [np.arange(0)]
    for item in re.findall(r"[^\s,;\[\]]+", "" if text.lower() == "none" else text):
        if not (match := re.fullmatch(r"(\d*):(\d+)|(\d+)", item)):
            raise UserError(
                f"--prior_rows has {item[:60]!r}. Give a file of row numbers, a range such as "
                "0:30000, or none."
            )
        start, stop = (
            (int(item), int(item) + 1) if match[3] else (int(match[1] or 0), int(match[2]))
        )
        require_size(stop, 0, "--prior_rows")
        if stop <= start:
            raise UserError(f"--prior_rows has the empty range {item}. For no rows, say none.")
        rows.append(np.arange(start, stop))
    return np.concatenate(rows)


def _pick(names: Sequence[str], stems: Sequence[str], splits: Sequence[str]) -> str | None:
    lower = {name.lower(): name for name in names}
    split_names = [f for t in splits for s in stems for f in (f"{s}_{t}", f"{t}_{s}")]
    return next((lower[name] for name in (*split_names, *stems) if name in lower), None)


def _require_stored_size(archive: zipfile.ZipFile, member: str, path: Path) -> None:
    """Reads only the header, so that the refusal is quick."""
    with archive.open(member) as stream:
        wide = np.lib.format.read_magic(stream) > (1, 0)
        read = np.lib.format.read_array_header_2_0 if wide else np.lib.format.read_array_header_1_0
        shape = read(stream)[0]
    require_size(shape[0] if shape else 0, math.prod(shape), str(path))


def _read_npy(name: str) -> np.ndarray:
    with _reading(path := Path(name).expanduser()):
        return np.lib.format.open_memmap(path, mode="r")


@contextlib.contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except UserError:
        raise
    except (OSError, EOFError, ValueError, zipfile.BadZipFile, zlib.error) as error:
        reason = getattr(error, "strerror", None) or first_line(error)
        if "object" in reason.lower():
            reason = "it holds pickled objects, which could run code. Save numbers, or names as str"
        raise UserError(f"Cannot read {path}: {reason}.") from error
