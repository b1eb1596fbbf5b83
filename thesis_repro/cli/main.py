"""This module is the `thesis-repro` command: it finds the subcommand, and reports its errors."""

import io
import sys
import textwrap
from collections.abc import Callable, Sequence
from typing import NamedTuple

from thesis_repro.cli import commands, curves, evaluate, own_model, predict
from thesis_repro.cli.flags import describe_flags, parse
from thesis_repro.cli.options import Options
from thesis_repro.errors import UserError, first_line
from thesis_repro.runner.provenance import SECTIONS
from thesis_repro.startup import tune_memory
from thesis_repro.store.features import features_in
from thesis_repro.wording import as_command

_SETTINGS = [name for kind in SECTIONS for name in kind().as_flags()]
_DATA = "model data label ignore group decimal encoding assume allow_code cache_dir"
_CALL = (
    f"{_DATA} out seed delta threads classes kinds divide_by repeats loss draws per_class require"
)
_LINE_WIDTH, _PURPOSE_COLUMN = 80, 23


class Command(NamedTuple):
    """A command is a function to run, with its help and the flags that it uses."""

    run: Callable[[Options, Sequence[str]], int | None]
    arguments: str
    purpose: str
    flags: str = ""
    settings: Sequence[str] = ()  # more flags, which only --helpfull shows


COMMANDS = {
    "list": Command(
        commands.list_entries,
        "[ID ...]",
        "List the figures and tables, with what each needs and costs.",
    ),
    "reproduce": Command(
        commands.reproduce,
        "[ID ...]",
        "Compute figures and tables of the thesis. The default is fig1. An ID may also be a "
        "group: ch1, ch2, ch3, talk, records, ablations or all.",
        "out data_dir cache_dir seed delta quick ids seeds workers scheduler threads",
        _SETTINGS,
    ),
    "report": Command(
        commands.report,
        "",
        "Write a report that compares the thesis's claims with the results in --out.",
        "out",
    ),
    "evaluate": Command(
        evaluate.evaluate,
        "",
        "Guarantee the metrics of any --model, or of its saved --predictions, on the test set "
        "--data.",
        f"{_DATA} predictions metrics positive threshold by against require trained_on out seed "
        "delta threads classes class_mix per_class kinds divide_by repeats allow_overlap loss",
    ),
    "certify": Command(
        own_model.certify,
        "",
        "Prove bounds on the error of a trained --model, from a test set (--holdout) or from its "
        "training --data.",
        f"{_CALL} init prior prior_rows holdout allow_overlap unlabelled surrogate",
    ),
    "risk-complexity": Command(
        curves.risk_complexity,
        "",
        "Draw the thesis's Risk-Complexity plot for --model, from its training --data and its "
        "starting weights in --init.",
        f"{_DATA} init methods holdout allow_overlap input_norm out seed delta threads classes "
        "kinds divide_by repeats loss",
    ),
    "train": Command(
        own_model.train,
        "",
        "Train a model on --data, and prove bounds on its error. Without --model, a network is "
        "built for the data.",
        f"{_CALL} prior_kind prefix_fraction epochs rate noise_multiplier class_weight "
        "backbone backbone_size",
    ),
    "predict": Command(
        predict.predict,
        "FOLDER",
        "Predict the rows of --data with the certified model that is saved in FOLDER.",
        "data out model decimal encoding seed allow_code threads cache_dir",
    ),
    "verify": Command(
        own_model.verify,
        "FILE",
        "Check each bound in a saved result. The exit status is 1 if one does not follow.",
        f"{_DATA} init prior prior_rows holdout unlabelled predictions against trained_on by "
        "replay threads",
    ),
}


def help_text(name: str | None, *, full: bool) -> str:
    """Return the help for one command or for all, and if `full` with the experiments' settings."""
    shown = {name: COMMANDS[name]} if name else COMMANDS
    lines = [f"Usage: thesis-repro {name or 'COMMAND'} [FLAGS]", ""]
    for key, command in shown.items():
        call = f"  {key} {command.arguments}".ljust(_PURPOSE_COLUMN)
        indent = " " * _PURPOSE_COLUMN
        lines += textwrap.wrap(
            command.purpose, _LINE_WIDTH, initial_indent=call, subsequent_indent=indent
        )
    if not (name or full):
        return "\n".join(
            [*lines, "", "Run `thesis-repro COMMAND --help` to see a command's flags."]
        )
    flags: list[str] = []
    for command in shown.values():
        flags += command.flags.split()
        if full:
            flags += command.settings
    heading = "Flags:"
    if name == "reproduce" and not full:
        heading = "Flags (--helpfull adds every experiment's settings):"
    flagfile = "  --flagfile=FILE\n      Read flags from a file, one on each line."
    return "\n".join([*lines, "", heading, flagfile, describe_flags(flags)]).rstrip()


def main(arguments: Sequence[str] | None = None, default_id: str = "fig1") -> int:
    """Run a command line, and return its exit status. `reproduce` alone computes `default_id`."""
    arguments = sys.argv[1:] if arguments is None else arguments
    if not arguments or {"-h", "--help", "--helpfull"} & set(arguments):
        name = next((word for word in arguments if word in COMMANDS), None)
        print(help_text(name, full="--helpfull" in arguments))
        return 0
    tune_memory()
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A user's names may not fit the terminal's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with as_command():
            return _run(parse(arguments, default_id))
    except UserError as error:
        print(f"thesis-repro: {error}", file=sys.stderr)
        return 2
    except BrokenPipeError:
        return 141  # the reader has left, as `head` does
    except OSError as error:
        # The machine's fault, such as a full disk under a library's temporary files.
        print(
            f"thesis-repro: {first_line(error)}. Fix that, and run the command again.",
            file=sys.stderr,
        )
        return 2
    except KeyboardInterrupt:
        print("\nInterrupted. Run the same command again to resume.", file=sys.stderr)
        return 130


def _run(options: Options) -> int:
    """Run the command that the first word names, and return its exit status."""
    name = options.words[0] if options.words else ""
    if name not in COMMANDS:
        raise UserError(f"{name!r} is not a command. Use one of: {', '.join(COMMANDS)}.")
    command = COMMANDS[name]
    own = {*command.flags.split(), *command.settings}
    unused = [f"--{flag}" for flag in options.given if flag not in own]
    if unused:
        print(f"thesis-repro: warning: `{name}` does not use {', '.join(unused)}.", file=sys.stderr)
    with features_in(options.cache_dir):
        status = command.run(options, options.words[1:])
    return 0 if status is None else status
