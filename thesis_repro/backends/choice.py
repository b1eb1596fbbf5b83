"""Tell which backend the user's Keras has, without importing Keras."""

import importlib.metadata
import json
import os
import sys
from pathlib import Path

TENSORFLOW = "tensorflow"
_NAMES = {TENSORFLOW: "TensorFlow", "jax": "JAX", "torch": "PyTorch"}

_served_backend: str | None = None


def backend_in_words(backend: str) -> str:
    """Return the name by which people know a backend, such as "PyTorch" for "torch"."""
    return _NAMES.get(backend, backend)


def current_backend() -> str:
    """Return the backend that Keras has in this process, or will have once it is imported."""
    if keras := sys.modules.get("keras"):
        return str(keras.backend.backend())
    backend = os.environ.get("KERAS_BACKEND") or _backend_in_settings()
    if backend != TENSORFLOW and importlib.metadata.version("keras").startswith("2."):
        return TENSORFLOW  # Keras 2 ignores both settings
    return backend


def uses_other_backend() -> bool:
    """Tell whether Keras runs on anything but TensorFlow in this process."""
    return current_backend() != TENSORFLOW


def switch_to_tensorflow(*, serving_user: bool = False) -> None:
    """Put Keras on TensorFlow, unless it is imported already. Only a command may decide that.

    With `serving_user`, the models that are opened count as copies of those on the former backend.
    """
    backend = current_backend()
    if backend == TENSORFLOW or "keras" in sys.modules:
        return
    os.environ["KERAS_BACKEND"] = TENSORFLOW
    if serving_user:
        serve_users_of(backend)


def serve_users_of(backend: str) -> None:
    """Record that the models in this process are copies of models that run on this backend."""
    global _served_backend
    _served_backend = backend


def served_backend() -> str | None:
    """Return the backend of the user's own models, if this process has only copies of them."""
    return _served_backend


def _backend_in_settings() -> str:
    """Return the backend that keras.json names. Keras looks for that file in the same way."""
    home = Path("~").expanduser()
    default = (home if os.access(home, os.W_OK) else Path("/tmp")) / ".keras"
    path = Path(os.environ.get("KERAS_HOME", default)).expanduser() / "keras.json"
    try:
        return str(json.loads(path.read_bytes())["backend"])
    except (OSError, ValueError, LookupError, TypeError):
        return TENSORFLOW
