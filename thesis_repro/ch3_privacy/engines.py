"""This module chooses the library that runs DP-SGD, and asks the accountant for its epsilon."""

import functools

from thesis_repro.bounds.privacy import Mechanism
from thesis_repro.ch3_privacy.settings import Engine
from thesis_repro.errors import UserError
from thesis_repro.lab.private_dense import EngineName
from thesis_repro.lab.workspace import Workspace
from thesis_repro.networks import compat
from thesis_repro.wording import argument


def engine_of(space: Workspace) -> EngineName:
    """Return the engine that clips the gradients and adds the noise here."""
    wanted = space.settings(Engine).engine
    if wanted == "fast":
        return "fast"
    if compat.HAS_TF_PRIVACY:
        return "tf_privacy"
    if wanted == "tf_privacy":
        raise UserError(
            f"{argument('dp_engine', 'tf_privacy')} needs the thesis stack, which has TF-Privacy "
            f"and Keras 2. Install on Python 3.10 or 3.11, or give {argument('dp_engine', 'fast')}."
        )
    return "fast"


@functools.cache
def accountant_epsilon(mechanism: Mechanism, delta: float) -> float:
    """Return the epsilon that TF-Privacy's accountant gives a run with Poisson batches.

    That accountant lives in dp-accounting, which both stacks have. TF-Privacy itself only prints
    the number, and tells callers who need it to ask there.
    """
    import dp_accounting  # it takes a second, and most commands do not need it

    noise = dp_accounting.GaussianDpEvent(mechanism.noise_multiplier)
    step = dp_accounting.PoissonSampledDpEvent(mechanism.sampling_rate, noise)
    accountant = dp_accounting.rdp.RdpAccountant()
    return float(accountant.compose(step, mechanism.steps).get_epsilon(delta))
