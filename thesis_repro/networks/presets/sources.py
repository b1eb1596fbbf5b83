"""Finds the files of a pretrained network, at a revision that can be asked for again."""

import functools
import importlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

_HUGGING_FACE, _KAGGLE = "hf://", "kaggle://"
_SETTINGS_FILES = ("*.json",)
# What keras-hub can read. A repository often holds its weights in several other formats too.
_ALL_FILES = (*_SETTINGS_FILES, "*.txt", "*.model", "*.spm", "model*.safetensors", "*.weights.h5")

_QUIET_SECONDS = 3


class Location(NamedTuple):
    """A name or folder that keras-hub can load, and the revision that it holds, if it has one."""

    preset: str
    revision: str | None


def split_revision(source: str) -> tuple[str, str | None]:
    """Return the two parts of `hf://owner/name@revision`. Any other source is returned whole."""
    if not source.startswith(_HUGGING_FACE):
        return source, None
    name, _, revision = source.partition("@")
    return name, revision or None


@functools.cache
def locate(source: str, revision: str | None) -> Location:
    """Return where this revision is, or the latest. A process looks the latest up only once."""
    if source.startswith(_HUGGING_FACE):
        # keras-hub always reads the main branch, so it is given a folder in place of the name.
        folder = _download(source, revision, _ALL_FILES)
        return Location(str(folder), folder.name)
    # keras-hub's own names stand for versions on Kaggle, which its next release may raise.
    known = importlib.import_module("keras_hub.src.utils.preset_utils").BUILTIN_PRESETS
    handle = known[source]["kaggle_handle"] if source in known else source
    unversioned, _, version = handle.rpartition("/")
    if handle.startswith(_KAGGLE) and version.isdecimal():
        return Location(f"{unversioned}/{revision or version}", revision or version)
    return Location(source, None)


def earlier_revisions(source: str) -> Iterator[str]:
    """Yield the newest commit for each set of settings that a Hugging Face model used to have."""
    if not source.startswith(_HUGGING_FACE):
        return
    seen = [_settings_in(Path(locate(source, None).preset))]
    hub = importlib.import_module("huggingface_hub")
    for commit in hub.list_repo_commits(source.removeprefix(_HUGGING_FACE)):
        settings = _settings_in(_download(source, commit.commit_id, _SETTINGS_FILES))
        if settings and settings not in seen:
            seen.append(settings)
            yield commit.commit_id


def _settings_in(folder: Path) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in folder.glob("*.json")}


def _download(source: str, revision: str | None, patterns: tuple[str, ...]) -> Path:
    """Return a folder in Hugging Face's cache, which is named after the commit that it holds."""
    hub = importlib.import_module("huggingface_hub")
    bar: Any = importlib.import_module("huggingface_hub.utils").tqdm

    class LateBar(bar):
        """A progress bar that stays away when the files are in the cache already."""

        def __init__(self, *args: Any, **kwargs: Any) -> None:
            super().__init__(*args, **kwargs, delay=_QUIET_SECONDS)

    name = source.removeprefix(_HUGGING_FACE)
    return Path(
        hub.snapshot_download(
            name, revision=revision, allow_patterns=[*patterns], tqdm_class=LateBar
        )
    )
