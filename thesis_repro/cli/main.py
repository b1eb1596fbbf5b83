"""The `thesis-repro` command."""

import io
import sys
from collections.abc import Callable, Sequence

from thesis_repro.cli import commands, own_model
from thesis_repro.cli.flags import describe_flags, parse
from thesis_repro.cli.options import Options
from thesis_repro.errors import UserError, first_line

USAGE = """\
Usage: thesis-repro COMMAND [FLAGS]

  list [ID ...]        the figures and tables, with what each needs and costs
  reproduce [ID ...]   compute them; default fig1; groups ch1, ch2, ch3, talk, records, all
  report               set the thesis's claims beside the results in --out
  certify              prove bounds on the error of --model, trained on --data
  train                train --model on --data from fresh weights, and prove bounds on its error
  verify FILE          recompute each bound in a file; exit with 1 if one does not follow

Flags (--helpfull adds every experiment's settings):
  --flagfile=FILE
      Read flags from a file, one on each line."""

COMMANDS: dict[str, Callable[[Options, Sequence[str]], int | None]] = {
    "list": commands.list_entries,
    "reproduce": commands.reproduce,
    "report": commands.report,
    "certify": own_model.certify,
    "train": own_model.train,
    "verify": own_model.verify,
}


def main(arguments: Sequence[str] | None = None, default_id: str = "fig1") -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    if not arguments or {"-h", "--help", "--helpfull"} & set(arguments):
        print(USAGE, describe_flags(settings="--helpfull" in arguments), sep="\n")
        return 0
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A user's names may not fit the terminal's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        options = parse(arguments, default_id)
        command, *rest = options.words or [""]
        if command not in COMMANDS:
            raise UserError(f"{command!r} is not a command. Use one of: {', '.join(COMMANDS)}.")
        return COMMANDS[command](options, rest) or 0
    except UserError as error:
        print(f"thesis-repro: {error}", file=sys.stderr)
        return 2
    except OSError as error:
        # The machine's fault, such as a full disk under a library's temporary files.
        print(f"thesis-repro: {first_line(error)}. Mend that, and run it again.", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("\nInterrupted. Run the same command again to resume.", file=sys.stderr)
        return 130
