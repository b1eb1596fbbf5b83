"""Imports TensorFlow without its start-up noise."""

import importlib
import logging
import os
import sys
import warnings


def import_tensorflow() -> None:
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    # Its C++ code writes some lines before it reads that variable.
    sys.stderr.flush()
    saved = os.dup(2)
    try:
        with open(os.devnull, "wb") as sink:  # noqa: PTH123
            os.dup2(sink.fileno(), 2)
            importlib.import_module("tensorflow").config.list_logical_devices()
    finally:
        os.dup2(saved, 2)
        os.close(saved)
    logging.getLogger("tensorflow").setLevel(logging.ERROR)
    warnings.filterwarnings("ignore", message="`layer.add_variable` is deprecated")
