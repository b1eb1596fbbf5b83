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
from thesis_repro.data.tables import read_columns, read_table
from thesis_repro.errors import UserError, first_line

_INPUT_NAMES = ("x", "images", "inputs", "features", "data", "arr_0")
_LABEL_NAMES = ("y", "labels", "label", "targets", "target", "arr_1")
_TRAINING, _HELD_OUT = ("train",), ("holdout", "test")
_UNLABELLED = ("unlabelled", "unlabeled", *_HELD_OUT)


@dataclasses.dataclass
class DataReader:
    """Reads the training data and then the held-out data, whose columns it matches by name."""

    specs: Sequence[InputSpec]  # none for saved predictions
    label: str | None = None
    decimal: str | None = None
    several_labels: bool = False  # whether `label` may list a table's columns
    columns: Sequence[str] | None = None  # those of the first table, but for one label

    def read(self, name: str, *, held_out: bool = False) -> tuple[Any, np.ndarray]:
        path = Path(name).expanduser()
        if not path.exists() and name.lower().count(".npy") == 2:
            first, second = re.split(r"(?i)(?<=\.npy),", name, maxsplit=1)
            return read_npy(first), read_npy(second)
        if path.is_dir():
            if not self.specs:
                raise UserError(
                    f"The images in {path} have no order for the predictions to follow."
                )
            return read_image_folders(path, self.specs[0])
        found = self._arrays(path, _HELD_OUT if held_out else _TRAINING, labelled=True)
        if isinstance(found, tuple):
            return found
        if found is not None:
            if not self.specs:
                return None, found
            if held_out or not self.label or not Path(self.label).expanduser().is_file():
                flag = "--holdout" if held_out else "--data"
                raise UserError(f"{path} is one array. Name two files: {flag}=x.npy,y.npy")
            return found, read_npy(self.label)
        label, *others = self._label_names
        x, y = read_table(path, label, self.decimal, self.columns)
        self.columns = list(x.columns)
        if missing := [name for name in others if name not in x]:
            raise UserError(f"{path} has no column {missing[0]!r}, which --label lists.")
        y = np.column_stack([y, x[others]]) if others else y
        return self._by_input(x.drop(columns=others) if others else x), y

    def read_inputs(self, name: str) -> Any:
        """Any labels beside them are left alone."""
        if (path := Path(name).expanduser()).is_dir():
            return read_image_folders(path, self.specs[0], labelled=False)[0]
        found = self._arrays(path, _UNLABELLED, labelled=False)
        if found is not None:
            return found[0] if isinstance(found, tuple) else found
        if not self.columns:
            raise UserError(f"{path} is a table, and --data is not: give both in one form.")
        columns = [name for name in self.columns if name not in self._label_names]
        return self._by_input(read_columns(path, columns, self.decimal))

    @property
    def _label_names(self) -> list[Any]:
        return [*self.label.split(",")] if self.label and self.several_labels else [self.label]

    def _by_input(self, table: Any) -> Any:
        return {name: table[name].to_numpy() for name in table} if len(self.specs) > 1 else table

    def _arrays(self, path: Path, splits: Sequence[str], labelled: bool) -> Any:
        """An archive's inputs and labels, a single array, or None for another kind of file."""
        with _reading(path):
            try:
                found = np.load(path, mmap_mode="r", allow_pickle=False)
            except ValueError:
                return None
            if not isinstance(found, NpzFile):
                return found
            with found:
                return self._from_archive(found, path, splits, labelled)

    def _from_archive(
        self, archive: Any, path: Path, splits: Sequence[str], labelled: bool
    ) -> tuple[Any, Any]:
        names = [member[:-4] for member in archive.zip.namelist() if member.endswith(".npy")]
        if not names:
            raise ValueError("it holds no arrays (save a workbook as CSV)")
        label = self.label if self.label in names else _pick(names, _LABEL_NAMES, splits)
        own = [spec.name for spec in self.specs]
        inputs = own if own and set(own) <= set(names) else [_pick(names, _INPUT_NAMES, splits)]
        inputs = [] if not own and None in inputs else inputs
        if None in (wanted := [*inputs, *[label] * labelled]):
            needed = "arrays named x and y" if labelled else "an array named x"
            raise ValueError(f"it needs {needed}, and has {', '.join(names)}")
        for name in wanted:
            _require_stored_size(archive.zip, f"{name}.npy", path)
        arrays = [archive[name] for name in inputs] or [None]
        return arrays if len(arrays) > 1 else arrays[0], archive[label] if labelled else None


def read_rows(text: str) -> np.ndarray:
    """Row numbers, from a file or from a list such as 0:1000,1500. `none` means no rows."""
    path = Path(text).expanduser()
    if text.lower().endswith(".npy"):
        return np.array(read_npy(text))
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


def read_npy(name: str) -> np.ndarray:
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
