import argparse
import functools
from collections.abc import Callable

from benchmarks.timing import Skipped
from thesis_repro.startup import import_tensorflow


def main() -> None:
    import_tensorflow()
    from benchmarks import (
        certifying,
        commands,
        curves,
        engines,
        images,
        kernels,
        predictions,
        private,
        scale,
        steps,
        tables,
        thresholds,
        wide,
    )

    benchmarks: dict[str, Callable[[argparse.Namespace], None]] = {
        "fig1": commands.fig1,
        **{name: functools.partial(commands.group, name) for name in commands.SLICES},
        "readme": certifying.against_fit,
        "certify": certifying.dense,
        "certify_conv": certifying.convolutional,
        "curves": curves.against_certify,
        "fig2.5": curves.against_figure,
        "scale": scale.scale,
        "images": images.images,
        "wide": wide.wide,
        "tables": tables.tables,
        "evaluate": predictions.evaluate,
        "thresholds": thresholds.thresholds,
        "kernels": kernels.kernels,
        "dp_conv": private.convolutional_epoch,
        "opacus": private.against_opacus,
        "dp_sgd": private.against_keras_optimizer,
        "vi": steps.vi,
        "local": steps.local,
        "lenet": engines.lenet,
        "engine": engines.engine,
    }
    parser = argparse.ArgumentParser("scripts/benchmark", description="See docs/benchmark.md.")
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(benchmarks)}; by default, all")
    parser.add_argument("--against", default="HEAD", help="the commit to time beside this tree")
    parser.add_argument("--opacus", metavar="PYTHON", help="of an environment that has Opacus")
    known = sorted({use.kernel for use in kernels.USES})
    parser.add_argument("--kernel", choices=known, help="time only this one of the kernels")
    sizes = list(tables.RUNS_BY_ROWS)
    parser.add_argument("--rows", type=int, choices=sizes, help="time only this one of the tables")
    options = parser.parse_args()
    if unknown := set(options.names) - set(benchmarks):
        parser.error(f"no benchmark {unknown.pop()!r}: use {', '.join(benchmarks)}")
    for name in options.names or benchmarks:
        try:
            benchmarks[name](options)
        except Skipped as reason:
            print(f"{name}: skipped, because {reason}")


main()
