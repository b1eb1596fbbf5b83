"""Name the methods that `risk_complexity` can draw, and check a user's choice of them."""

from collections.abc import Iterable

from thesis_repro.errors import UserError
from thesis_repro.wording import argument

# These give posteriors under one prior, which is centred at the initial weights.
POSTERIOR_METHODS = ("isotropic", "vi", "diagonal", "skfac", "kronecker", "learnt")
METHODS = (*POSTERIOR_METHODS, "dp_sgd", "spectral")


def methods_given(methods: str | Iterable[str] | None) -> tuple[str, ...]:
    """Return the chosen methods in a fixed order, and refuse any unknown one. None means all."""
    if methods is None:
        return METHODS
    is_one = isinstance(methods, str) or not isinstance(methods, Iterable)
    given = [methods] if is_one else list(methods)
    for name in given or [""]:
        if not isinstance(name, str) or name not in METHODS:
            raise UserError(
                f"{argument('methods')} takes one or more of {', '.join(METHODS)}, and not "
                f"{name!r}."
            )
    return tuple(name for name in METHODS if name in given)
