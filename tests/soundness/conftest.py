import runpy
import types
from pathlib import Path

import keras
import pytest
import tensorflow as tf
import threadpoolctl

from thesis_repro.store.features import features_in

HERE = Path(__file__).parent


def pytest_collection_modifyitems(config, items):
    """With --soundness, only the generated models run."""
    if config.getoption("--soundness") is not None:
        long = (HERE / "test_generated_models.py", HERE / "test_fitted_models.py")
        config.hook.pytest_deselected(items=[item for item in items if item.path not in long])
        items[:] = [item for item in items if item.path in long]


def _module_fixture(name):
    """These modules are fixtures because test folders are no packages."""

    @pytest.fixture(scope="session", name=name)
    def load():
        return types.SimpleNamespace(**runpy.run_path(str(HERE / f"{name}.py")))

    return load


grammar = _module_fixture("grammar")
cases = _module_fixture("cases")
data_cases = _module_fixture("data_cases")
fitted_cases = _module_fixture("fitted_cases")
internals = _module_fixture("internals")
judgement = _module_fixture("judgement")


@pytest.fixture(scope="module")
def lean():
    """Much of a small job would go on tidying tracebacks."""
    switches = [tf.debugging, *([keras.config] if hasattr(keras, "ops") else [])]
    filtering = [each for each in switches if each.is_traceback_filtering_enabled()]
    for each in filtering:
        each.disable_traceback_filtering()
    with threadpoolctl.threadpool_limits(1):
        yield
    for each in filtering:
        each.enable_traceback_filtering()


@pytest.fixture(scope="module")
def outcome_of(
    lean, grammar, cases, data_cases, fitted_cases, internals, judgement, tmp_path_factory
):
    """The one way to run a case, with or without a planted fault."""
    cache = tmp_path_factory.mktemp("features")

    def run(case):
        try:
            with pytest.MonkeyPatch.context() as patch, features_in(cache):
                internals.economise(patch, case)
                if isinstance(case, data_cases.DataCase):
                    call, error = data_cases.prepare(case, cases, grammar, judgement.DELTA)
                elif isinstance(case, fitted_cases.FittedCase):
                    call, error = fitted_cases.prepare(case, cases, grammar, judgement.DELTA)
                else:
                    call, error = cases.prepare(case, grammar, judgement.DELTA)
                checks = internals.get("check_ledgers"), internals.replay
                return judgement.judge(case, call, error, *checks)
        finally:
            tf.config.run_functions_eagerly(False)
            keras.backend.clear_session()

    return run
