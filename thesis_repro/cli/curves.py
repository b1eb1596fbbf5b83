"""This module has the command that draws the Risk-Complexity plot of a user's model."""

import warnings
from collections.abc import Sequence

from thesis_repro.certification.curves.methods import methods_given
from thesis_repro.cli.options import Options
from thesis_repro.cli.own_files import load_files, loss_given
from thesis_repro.cli.own_model import prepare
from thesis_repro.errors import UserError
from thesis_repro.setting_fields import Confidence


def risk_complexity(options: Options, arguments: Sequence[str]) -> None:
    """Run `thesis-repro risk-complexity`."""
    given = options.own
    if arguments or not (given.model and given.data and given.init):
        raise UserError(
            "`risk-complexity` takes only flags, and needs --model=FILE, --data=FILE and "
            "--init=FILE, which is the model as it was before training."
        )
    if given.require:
        # A warning would let a pipeline pass that was meant to be stopped.
        raise UserError("`risk-complexity` cannot check --require. Use `certify` for that.")
    methods = methods_given(given.methods) if "methods" in options.given else None
    prepare(options)
    loss = loss_given(given).name
    files, notes = load_files(given, loss)
    from thesis_repro.certification.curves.risk_complexity import risk_complexity as draw

    (confidence,) = (section for section in options.sections if isinstance(section, Confidence))
    with warnings.catch_warnings():
        # The summary prints them.
        warnings.simplefilter("ignore", UserWarning)
        figure = draw(
            **{name: files[name] for name in ("model", "x", "y", "init", "holdout", "classes")},
            methods=methods,
            delta=confidence.delta,
            seed=options.seed,
            input_norm=given.input_norm,
            divide_by=given.divide_by,
            allow_overlap=given.allow_overlap,
            repeats=given.repeats,
            loss=loss,
            groups=files["groups"],
            assume=given.assume,
            kinds=given.kind_by_column,
            decimal=given.decimal,
        )
    figure.note(notes)
    try:
        print(figure, flush=True)
    finally:
        # Also if the reader has left, as `head` does.
        path = figure.save(options.out)
    print(f"\nWritten: {path}, .pdf, .csv, .tex and .json")
