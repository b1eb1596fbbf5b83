"""Find the inputs and labels in the file or folder that a flag names. Nothing is unpickled."""

import contextlib
import dataclasses
import math
import re
import shutil
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.npyio import NpzFile

from thesis_repro.data.annotated import Annotated, annotated
from thesis_repro.data.column_names import SUBFOLDER
from thesis_repro.data.columns import columns_of
from thesis_repro.data.examples import InputSpec, require_size
from thesis_repro.data.folders import Listing, list_files, read_texts
from thesis_repro.data.groups import GroupNumbers
from thesis_repro.data.input_format import InputFormat
from thesis_repro.data.prediction_files import read_predictions
from thesis_repro.data.readers.request import TableRequest
from thesis_repro.data.readers.table_files import is_named_as_table
from thesis_repro.data.spool import Spool
from thesis_repro.data.table_roles import TableFlags, TableReader
from thesis_repro.errors import UserError, first_line

_INPUT_NAMES = ("x", "images", "inputs", "features", "data", "arr_0")
_LABEL_NAMES = ("y", "labels", "label", "targets", "target", "arr_1")
_TRAINING, _HELD_OUT = ("train",), ("holdout", "test")
_UNLABELLED = ("unlabelled", "unlabeled", *_HELD_OUT)
_IMAGES_FOR_SHAPE = 1000


class Data(NamedTuple):
    """A file's data is its inputs, its labels and any groups."""

    x: Any
    y: Any
    groups: Any = None


@dataclasses.dataclass
class DataReader:
    """A reader reads the training data, and then any other data, which must be like it."""

    specs: Sequence[InputSpec]  # none for saved predictions, or for a model that is yet to be built
    flags: TableFlags = dataclasses.field(default_factory=TableFlags)
    recorded: InputFormat | None = None  # how a saved result read its training data
    # For a model that is yet to be built: from each example's unit, the rows that may shape it.
    prefix: Callable[[np.ndarray], np.ndarray] | None = None
    side: int | None = None  # of the images that its backbone takes
    antialias: bool = False  # whether images are shrunk smoothly, as a backbone needs

    def __post_init__(self) -> None:
        self.label = ",".join(self.flags.labels)
        self.group, self.ignore = self.flags.group, self.flags.ignore
        self._tables = TableReader(self.specs, self.flags, self.recorded)
        self.notes = self._tables.notes
        self.classes: list[str] | None = None  # in Keras's order, if folders name them
        self.file_names: list[str] = []  # those of the last folder that was read

    def read(self, name: str, *, held_out: bool = False) -> Data:
        """Return the labelled examples in a file or a folder."""
        path = Path(name).expanduser()
        found = self._labelled(name, path, held_out)
        if found is None:
            x, y, groups = self._tables.read(path)
            if x.inputs is None and (self.specs or self.prefix):
                raise UserError(f"{path} has no column left for the model's inputs.")
            return Data(x, y, groups)
        if self.flags.predictions:
            raise UserError(
                f"{self.flags.predictions[0]!r} is not a file, and {name} has no columns that it "
                "could name."
            )
        if self.ignore or (self.group and found.groups is None):
            flag = "--ignore" if self.ignore else "--group"
            folders = ""
            if path.is_dir() and not self.ignore:
                folders = ", and its classes have no subfolders"
            raise UserError(f"{flag} names a column, but {name} is not a table{folders}.")
        return found

    def read_test_set_alone(self, name: str) -> Data:
        """Return a test set, with any training inputs that its archive holds as well."""
        found, path = self.read(name, held_out=True), Path(name).expanduser()
        if (
            found.x is None
            or is_named_as_table(path)
            or not (path.is_file() and zipfile.is_zipfile(path))
        ):
            return found
        with _reading(path), zipfile.ZipFile(path) as archive:
            names = _array_names(archive)
            training, test = (_pick(names, _INPUT_NAMES, each) for each in (_TRAINING, _HELD_OUT))
            if training in (None, test):
                return found
            inputs = _member(archive, f"{training}.npy", path)
        is_comparable = inputs.shape[1:] == np.shape(found.x)[1:]
        return found._replace(x=Annotated(found.x, {}, inputs)) if is_comparable else found

    def read_inputs(self, name: str) -> Any:
        """Return the inputs in a file or a folder. Any labels beside them are left alone."""
        if is_named_as_table(path := Path(name).expanduser()):
            return self._tables.read_inputs(path)
        if path.is_dir():
            return self._folder(path, labelled=False).x
        found = self._arrays(path, _UNLABELLED, labelled=False)
        if found is None:
            return self._tables.read_inputs(path)
        return found.x if isinstance(found, Data) else found

    def read_predictions(self, path: Path, held_out: Any) -> Any:
        """Return the predictions in a file, which go with the `held_out` data that was read."""
        if path.suffix.lower() == ".npy":
            return read_npy(str(path))
        given = annotated(held_out.x)
        columns = {**(columns_of(given.inputs, "--holdout") or {}), **given.other_columns}
        request = TableRequest(decimal=self.flags.decimal, encoding=self.flags.encoding)
        return read_predictions(path, request, columns)

    def _labelled(self, name: str, path: Path, held_out: bool) -> Data | None:
        """Return the data in a folder or in arrays, or None for a table."""
        if is_named_as_table(path):
            return None
        if not path.exists() and name.lower().count(".npy") == 2:
            return Data(*map(read_npy, re.split(r"(?i)(?<=\.npy),", name, maxsplit=1)))
        if path.is_dir():
            return self._folder(path, labelled=True)
        found = self._arrays(path, _HELD_OUT if held_out else _TRAINING, labelled=True)
        if found is None or isinstance(found, Data):
            return found
        if not (self.specs or self.prefix):
            return Data(None, found)
        if held_out or not self.label or not Path(self.label).expanduser().is_file():
            flag = "--holdout" if held_out else "--data"
            raise UserError(
                f"{path} is one array, but inputs and labels are both needed. Name two files, as "
                f"in {flag}=x.npy,y.npy"
            )
        return Data(found, read_npy(self.label))

    def _folder(self, path: Path, labelled: bool) -> Data:
        if not (self.specs or self.prefix):
            raise UserError(
                f"The files in {path} have no order, so saved predictions cannot be matched to "
                "them. Give the model itself, or a table."
            )
        from thesis_repro.data import images  # it decodes with TensorFlow

        is_text = bool(self.specs and self.specs[0].is_text)
        listing = list_files(path, {".txt"} if is_text else images.SUFFIXES, labelled)
        if not (listing.names or self.specs):
            is_text, listing = True, list_files(path, {".txt"}, labelled)
        if not listing.names:
            kind = (
                "images or .txt files" if not self.specs else ".txt files" if is_text else "images"
            )
            wanted = f"a folder of {kind} for each class" if labelled else kind
            raise UserError(f"{path} must hold {wanted}, and has none.")
        self.notes += listing.notes
        self.file_names = listing.names
        y = listing.labels
        subfolders = listing.subfolders if labelled else None
        groups = subfolders if self.group else None
        if labelled:
            self.classes = self.classes or np.unique(y).tolist()
        x: Any = read_texts(listing) if is_text else self._images(listing, groups)
        if subfolders is not None and groups is None:
            x = Annotated(x, {SUBFOLDER: subfolders})
        return Data(x, y, groups)

    def _images(self, listing: Listing, groups: np.ndarray | None) -> np.ndarray:
        from thesis_repro.data import images

        if self.specs:
            return images.read_images(listing, self.specs[0], antialias=self.antialias)
        assert self.prefix
        count = len(listing.names)
        units = np.arange(count) if groups is None else GroupNumbers()(groups, count, "The data")
        some = [*map(listing.path, self.prefix(units)[:_IMAGES_FOR_SHAPE])]
        shape = images.usual_shape(some, self.side) if some else (self.side, self.side, 3)
        spec = InputSpec("image", shape, "float32")
        return images.read_images(listing, spec, antialias=self.antialias)

    def _arrays(self, path: Path, splits: Sequence[str], labelled: bool) -> Any:
        """Return an archive's inputs and labels, a single array, or None for another file."""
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
    ) -> Data:
        names = _array_names(archive.zip)
        if not names:
            raise ValueError("it holds no arrays (a workbook's name must end in .xlsx)")
        label = self.label if self.label in names else _pick(names, _LABEL_NAMES, splits)
        own = [spec.name for spec in self.specs]
        inputs = own if own and set(own) <= set(names) else [_pick(names, _INPUT_NAMES, splits)]
        inputs = [] if not (own or self.prefix) and None in inputs else inputs
        label = label if labelled else ""
        if None in (*inputs, label):
            needed = "arrays named x and y" if labelled else "an array named x"
            raise ValueError(f"it needs {needed}, and has {', '.join(names)}")
        group = self.group and _pick(names, [self.group.lower()], splits)
        *arrays, y, groups = (
            name and _member(archive.zip, f"{name}.npy", path) for name in (*inputs, label, group)
        )
        return Data(arrays if len(arrays) > 1 else arrays[0] if arrays else None, y, groups)


def read_rows(text: str) -> np.ndarray:
    """Return row numbers, from a file or from a list such as 0:1000,1500. `none` means no rows."""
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
            raise UserError(
                f"--prior_rows has the empty range {item}. If the prior saw no row, give "
                "--prior_rows=none."
            )
        rows.append(np.arange(start, stop))
    return np.concatenate(rows)


def _array_names(archive: zipfile.ZipFile) -> list[str]:
    return [member[:-4] for member in archive.namelist() if member.endswith(".npy")]


def _pick(names: Sequence[str], stems: Sequence[str], splits: Sequence[str]) -> str | None:
    lower = {name.lower(): name for name in names}
    split_names = [f for t in splits for s in stems for f in (f"{s}_{t}", f"{t}_{s}")]
    return next((lower[name] for name in (*split_names, *stems) if name in lower), None)


def _member(archive: zipfile.ZipFile, member: str, path: Path) -> np.ndarray:
    """Return an archive's array, unpacked to disk. Its header is checked first, to refuse fast."""
    with archive.open(member) as stream:
        wide = np.lib.format.read_magic(stream) > (1, 0)
        read = np.lib.format.read_array_header_2_0 if wide else np.lib.format.read_array_header_1_0
        shape, is_fortran, dtype = read(stream)
        require_size(shape[0] if shape else 0, math.prod(shape), str(path))
        if dtype.hasobject:
            raise ValueError("it holds objects")
        shutil.copyfileobj(stream, spool := Spool())
    return spool.array(dtype, shape, "F" if is_fortran else "C")


def read_npy(name: str) -> np.ndarray:
    """Return the array in a .npy file, mapped into memory."""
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
