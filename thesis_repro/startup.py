"""This module starts TensorFlow quietly, and gives a process its share of the cores."""

import atexit
import ctypes
import gc
import importlib
import logging
import os
import platform
import sys
import warnings
from typing import TypedDict

import threadpoolctl

# These name settings of glibc's allocator, as its malloc.h does.
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


class Arithmetic(TypedDict):
    """These are all that changes a process's rounding, apart from the libraries' versions."""

    processor: str
    gpu: bool
    threads: int
    onednn: bool


def tune_memory() -> None:
    """Make this process spend less time on managing memory. It must be ours, and not a user's."""
    # TensorFlow's import makes a million objects, which each full collection would visit again.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    if platform.libc_ver()[0] == "glibc":
        # By default, a freed array goes back to the system, and the next one pays for fresh pages.
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 32 * 2**20)
        libc.mallopt(_M_TRIM_THRESHOLD, 256 * 2**20)


def import_tensorflow(threads: int | None = None, cores: int | None = None) -> None:
    """Import TensorFlow, so that one operation may use `threads`, and the process `cores`.

    None leaves the choice to the libraries. The threads of one operation share out its sums, so
    their number changes the rounding.
    """
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    # Otherwise the first process takes all of a GPU's memory.
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
    # On many processors it is off, and convolutions then take about 1.6 times as long.
    if platform.machine().lower() in ("x86_64", "amd64"):
        os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
    # TF-Privacy's own switch. Without it, importing one function imports the whole library.
    sys.skip_tf_privacy_import = True  # type: ignore[attr-defined]
    if threads:
        # The variables are for libraries that have not started yet. NumPy's BLAS has.
        pools = ("TF_NUM_INTRAOP", "OMP_NUM", "OPENBLAS_NUM", "MKL_NUM")
        os.environ.update({f"{pool}_THREADS": str(threads) for pool in pools})
        threadpoolctl.threadpool_limits(threads)
    if cores:
        at_once = str(max(1, cores // (threads or 1)))
        os.environ.update(TF_NUM_INTEROP_THREADS=at_once, LOKY_MAX_CPU_COUNT=at_once)
    # Its C++ code writes some lines before it reads the log level.
    sys.stderr.flush()
    saved = os.dup(2)
    try:
        with open(os.devnull, "wb") as sink:  # noqa: PTH123
            os.dup2(sink.fileno(), 2)
            config = importlib.import_module("tensorflow").config
            config.list_logical_devices()
    finally:
        os.dup2(saved, 2)
        os.close(saved)
    # A GPU would otherwise round the factors of each product to 10 bits.
    config.experimental.enable_tensor_float_32_execution(False)
    logging.getLogger("tensorflow").setLevel(logging.ERROR)
    warnings.filterwarnings("ignore", message="`layer.add_variable` is deprecated")


def arithmetic() -> Arithmetic:
    """Return what decides the rounding in this process."""
    import joblib
    import tensorflow as tf
    from llvmlite import binding
    from tensorflow.python.util import _pywrap_util_port

    threads = tf.config.threading.get_intra_op_parallelism_threads()
    if not threads:
        threads = int(os.environ.get("TF_NUM_INTRAOP_THREADS", 0))
    if not threads:
        threads = joblib.cpu_count()
    return {
        "processor": binding.get_host_cpu_name(),
        "gpu": bool(tf.config.list_logical_devices("GPU")),
        "threads": threads,
        "onednn": bool(_pywrap_util_port.IsMklEnabled()),
    }
