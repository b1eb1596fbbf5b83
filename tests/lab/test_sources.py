import dataclasses
import gzip
import hashlib
import io
import os
import pickle
import struct
import tarfile
from pathlib import Path

import numpy as np
import pytest
import requests

from thesis_repro.errors import UserError
from thesis_repro.lab import sources
from thesis_repro.lab.formats import SPLIT_ARRAYS
from thesis_repro.lab.problems import DataSettings, load_problem, merge_classes
from thesis_repro.lab.sources import CIFAR_BATCHES, IDX_FILES, SOURCES, load_images
from thesis_repro.lab.workspace import Workspace
from thesis_repro.store.hashing import digest_arrays


@pytest.fixture(autouse=True)
def homes(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setattr(sources, "_KERAS_SPARE_HOME", tmp_path / "spare")


def stand_in(*shape):
    rng = np.random.default_rng(0)
    return [
        rng.integers(top, size=size, dtype=np.uint8)
        for count in (15, 3)
        for top, size in ((256, (count, *shape)), (10, count))
    ]


FASHION, CIFAR = stand_in(28, 28), stand_in(32, 32, 3)


def idx(array):
    return (
        bytes([0, 0, 8, array.ndim])
        + struct.pack(f">{array.ndim}I", *array.shape)
        + array.tobytes()
    )


def cifar_batches():
    images, labels = np.concatenate(CIFAR[::2]), np.concatenate(CIFAR[1::2])
    rows = images.transpose(0, 3, 1, 2).reshape(6, 3, -1)
    return zip(CIFAR_BATCHES, rows, labels.reshape(6, 3), strict=True)


def binary_files():
    return {f"{name}.bin": np.column_stack([y, x]).tobytes() for name, x, y in cifar_batches()}


def pickled_files(protocol):
    return {
        name: pickle.dumps({b"labels": y.tolist(), b"data": x, b"filenames": [b"a"]}, protocol)
        for name, x, y in cifar_batches()
    }


def tar(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(f"batches/{name}")
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def npz(arrays, names=SPLIT_ARRAYS):
    buffer = io.BytesIO()
    np.savez(buffer, **dict(zip(names, arrays, strict=False)))
    return buffer.getvalue()


def changed(arrays, images=lambda x: x, labels=lambda y: y):
    return npz([change(a) for a, change in zip(arrays, [images, labels] * 2, strict=True)])


def inside(folder, files):
    return {f"{folder}/{name}": content for name, content in files.items()}


def load(family, folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return load_images(family, folder, folder / "downloads")


PLAIN_IDX = {name: idx(array) for name, array in zip(IDX_FILES, FASHION, strict=True)}
ZIPPED_IDX = {f"{name}.gz": gzip.compress(content) for name, content in PLAIN_IDX.items()}
FASHION_FORMS = {
    "idx": PLAIN_IDX,
    "gzipped": ZIPPED_IDX,
    "unpacked but not renamed": {f"{name}.gz": content for name, content in PLAIN_IDX.items()},
    "in a folder": inside("fashion-mnist", ZIPPED_IDX),
    "keras": inside("keras/datasets/fashion-mnist", ZIPPED_IDX),
    "flat": {"fashion_mnist.npz": changed(FASHION, lambda x: x.reshape(len(x), -1))},
    "one channel": {"fashion-mnist.npz": changed(FASHION, lambda x: x[..., None])},
}
CIFAR_FORMS = {
    "npz": {"cifar10.npz": npz(CIFAR)},
    "capitals": {"cifar10.npz": npz(CIFAR, ("X_train", "Y_train", "X_test", "Y_test"))},
    "scaled": {"cifar10.npz": changed(CIFAR, lambda x: x / 255, lambda y: y[:, None])},
    "channels first": {"cifar10.npz": changed(CIFAR, lambda x: x.transpose(0, 3, 1, 2))},
    "one-hot": {"cifar10.npz": changed(CIFAR, labels=lambda y: np.eye(10)[y])},
    "binary": inside("cifar-10-batches-bin", binary_files()),
    "binary archive": {"cifar-10-binary.tar.gz": tar(binary_files())},
    "python archive": {"cifar-10-python.tar.gz": tar(pickled_files(5))},
    "keras 2": inside("home/.keras/datasets/cifar-10-batches-py", pickled_files(2)),
    "keras 2 with no home": inside("spare/datasets/cifar-10-batches-py", pickled_files(2)),
    "keras 3": inside(
        "keras/datasets/cifar-10-batches-py-target/cifar-10-batches-py", pickled_files(4)
    ),
}


@pytest.mark.parametrize("form", FASHION_FORMS)
def test_every_form_of_fashion_mnist_gives_the_same_arrays(tmp_path, form):
    assert load("fashion", tmp_path, FASHION_FORMS[form]).digest == digest_arrays(FASHION)


@pytest.mark.parametrize("form", CIFAR_FORMS)
def test_every_form_of_cifar_gives_the_same_arrays(tmp_path, form):
    assert load("cifar", tmp_path, CIFAR_FORMS[form]).digest == digest_arrays(CIFAR)


@pytest.mark.parametrize(
    ("family", "files", "message"),
    [
        ("cifar", {"cifar10.npz": b""}, "not a whole .npz"),
        ("cifar", {"cifar10.npz": npz(CIFAR)[:5000]}, "not a whole .npz"),
        ("cifar", {"cifar10.npz": npz(CIFAR[:2])}, "lacks x_test, y_test"),
        ("cifar", {"cifar10.npz": npz(FASHION)}, "images have shape"),
        ("cifar", {"cifar10.npz": changed(CIFAR, lambda x: x / 255 - 0.5)}, "pixels"),
        ("cifar", {"cifar10.npz": changed(CIFAR, lambda x: x * np.nan)}, "pixels"),
        ("cifar", {"cifar10.npz": changed(CIFAR, labels=lambda y: y + 10)}, "from 0 to 9"),
        ("cifar", {"cifar10.npz": changed(CIFAR, labels=lambda y: y[1:])}, "labels of shape"),
        ("cifar", {"cifar10.npz": changed(CIFAR, lambda x: x.astype(object))}, "allow_pickle"),
        ("cifar", binary_files() | {"test_batch.bin": b"short"}, "whole number of images"),
        ("cifar", {"data_batch_1.bin": binary_files()["data_batch_1.bin"]}, "data_batch_2.bin"),
        ("fashion", PLAIN_IDX | {IDX_FILES[2]: PLAIN_IDX[IDX_FILES[2]][:99]}, "header says"),
        ("fashion", PLAIN_IDX | {IDX_FILES[1]: b"<html>"}, "not an idx file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, family, files, message):
    with pytest.raises(UserError, match=f"Cannot read .*{message}"):
        load(family, tmp_path, files)


def test_code_in_a_pickled_batch_never_runs(tmp_path):
    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    with pytest.raises(UserError, match="0 labels"):
        load("cifar", tmp_path, dict.fromkeys(CIFAR_BATCHES, pickle.dumps(Payload())))
    assert not (tmp_path / "ran").exists()


def test_offline_the_message_says_which_file_to_put_where(tmp_path):
    with pytest.raises(
        UserError, match=f"no network.*\nPut .*cifar-10-binary.tar.gz.* in {tmp_path}"
    ):
        load("cifar", tmp_path, {})


def test_a_download_is_kept_only_if_its_checksum_is_right(tmp_path, monkeypatch):
    def serve(session, request, **options):
        response = requests.Response()
        response.status_code, response.raw = 200, io.BytesIO(ZIPPED_IDX[Path(request.url).name])
        return response

    monkeypatch.setattr(requests.Session, "send", serve)
    with pytest.raises(UserError, match="download failed .SHA256"):
        load("fashion", tmp_path, {})
    assert not list((tmp_path / "downloads").iterdir())
    urls = SOURCES["fashion"].downloads
    checksums = {url: hashlib.sha256(ZIPPED_IDX[Path(url).name]).hexdigest() for url in urls}
    matching = dataclasses.replace(SOURCES["fashion"], downloads=checksums)
    monkeypatch.setitem(sources.SOURCES, "fashion", matching)
    assert load("fashion", tmp_path, {}).digest == digest_arrays(FASHION)
    assert {path.name for path in (tmp_path / "downloads").iterdir()} == set(ZIPPED_IDX)


def test_mnist_files_are_not_taken_for_fashion_mnist(tmp_path):
    mnist = load("mnist", tmp_path, {})
    files = {n: idx(getattr(mnist, a)) for n, a in zip(IDX_FILES, SPLIT_ARRAYS, strict=True)}
    with pytest.raises(UserError, match="Fashion-MNIST is not on disk"):
        load("fashion", tmp_path, files)


def test_the_embedded_mnist_is_the_real_one(space):
    images = load_images("mnist", None, space.cache.folder)
    assert images.digest == SOURCES["mnist"].digest
    assert images.x_train.mean() == pytest.approx(33.3184, abs=1e-4)
    problem = load_problem(space, "mnist5")
    assert (problem.x.shape, problem.x.max(), problem.classes) == ((50_000, 784), 1, 5)
    assert problem.y[:5].tolist() == [2, 0, 2, 0, 4]


def test_class_merging():
    labels = np.arange(10)
    assert merge_classes(labels, 2, "adjacent", "mnist").tolist() == [0] * 5 + [1] * 5
    assert merge_classes(labels, 5, "modulo", "mnist").tolist() == [0, 1, 2, 3, 4] * 2
    vehicles = np.flatnonzero(merge_classes(labels, 2, "likeness", "cifar") == 0)
    assert vehicles.tolist() == [0, 1, 8, 9]
    assert merge_classes(labels, 5, "likeness", "cifar").tolist() == [0, 1, 2, 3, 4, 3, 2, 4, 0, 1]
    assert merge_classes(labels, 5, "likeness", "mnist").tolist() == [2, 0, 4, 3, 1, 3, 2, 0, 4, 1]


def test_more_examples_than_there_are(tmp_path):
    with pytest.raises(UserError, match="--train_size is 70000.*only 60000"):
        load_problem(Workspace(tmp_path, sections=[DataSettings(train_size=70_000)]), "mnist10")


@pytest.mark.parametrize(("name", "digests"), [("mnist10", 1), ("mnist5", 2)])
def test_a_merging_changes_a_problems_stages_only_if_it_merges(space, name, digests):
    with space.varied({"class_merging": "modulo"}):
        other = load_problem(space, name)
    assert len({other.digest, load_problem(space, name).digest}) == digests
