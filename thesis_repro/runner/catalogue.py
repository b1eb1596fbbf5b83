"""This module lists every figure and table, and names the functions that make each.

The functions are named, not imported, so that listing them is quick.
"""

import dataclasses
import pkgutil
from collections.abc import Callable, Sequence
from typing import Any

from thesis_repro.errors import UserError
from thesis_repro.lab.results import Result
from thesis_repro.lab.workspace import Workspace
from thesis_repro.runner.ablations.model import Ablation
from thesis_repro.runner.ablations.plans import ABLATIONS
from thesis_repro.runner.needs import BOTH, CIFAR, EVERY, GREYS, MNIST, NO_DATA
from thesis_repro.store.features import features_in


@dataclasses.dataclass(frozen=True)
class CatalogueEntry:
    """An entry is one figure, table or ablation that `reproduce` can make."""

    id: str
    group: str
    title: str
    needs: str
    minutes: int  # roughly, in one process from an empty cache
    experiment: str
    drawing: str | None = None
    table: str | None = None
    arguments: tuple[object, ...] = ()  # of the experiment, after the workspace

    def run(self, space: Workspace) -> Result:
        """Run the experiment, and keep its backbones' features beside the workspace's stages."""
        # A worker is another process, so it does not know the folder that the command chose.
        with features_in(space.cache.folder):
            return dict(resolve(self.experiment)(space, *self.arguments))


def resolve(name: str) -> Callable[..., Any]:
    """Import and return the function that a name such as `reporting.records:draw` stands for."""
    return pkgutil.resolve_name(f"thesis_repro.{name}")


def _risk_complexity(
    id: str, group: str, title: str, needs: str, minutes: int, experiment: str
) -> CatalogueEntry:
    """Return an entry that is shown as a Risk-Complexity plot and a table of its best bounds."""
    views = "reporting.risk_complexity:draw", f"{_TABLES}best_bounds"
    return CatalogueEntry(id, group, title, needs, minutes, experiment, *views)


def _ablation(plan: Ablation) -> CatalogueEntry:
    """Return the entry that runs an ablation and tabulates its values."""
    return CatalogueEntry(
        plan.id,
        "ablations",
        plan.title,
        plan.needs,
        plan.minutes,
        "runner.ablations.runs:run",
        table="runner.ablations.table:values",
        arguments=(plan.id,),
    )


_TABLES = "reporting.result_tables:"
_PLOTS2, _PLOTS3 = "reporting.chapter2_plots:", "reporting.chapter3_plots:"
_CH2, _CH3 = "ch2_variational.experiments:", "ch3_privacy.experiments:"
_CH1, _PLOTS1 = "ch1_spectral.experiments:", "reporting.chapter1_plots:"
_SKETCH, _SKETCHES = "ch1_spectral.schematics:", "reporting.chapter1_schematics:"
_TALK = "reporting.talk_plots:"
_TALK_VIEWS = f"{_TALK}draw_bounds", "reporting.talk_table:best_bounds"
_EXTRAS1, _EXTRAS2 = "reporting.chapter1_extras:", "reporting.chapter2_extras:"
_TALK_EXTRAS = "reporting.talk_extras:"
_HEADLINE = "runner.headline:all_chapters_on_mnist"

# fmt: off
ENTRIES = (
    _risk_complexity("fig1", "headline", "Spectral, PAC-Bayes and private bounds", MNIST, 3,
        _HEADLINE),
    CatalogueEntry("fig1.1", "ch1", "Generalisation error against spectral complexity", CIFAR, 12,
        f"{_CH1}three_data_sets", f"{_PLOTS1}draw_three_data_sets", f"{_TABLES}spectral_values"),
    CatalogueEntry("fig1.2", "ch1", "Rising shares of augmented images, for R", CIFAR, 33,
        f"{_CH1}augmentation_sweep", f"{_PLOTS1}draw_sweep"),
    CatalogueEntry("fig1.3", "ch1", "Convolutional against locally connected networks", CIFAR, 60,
        f"{_CH1}two_architectures", f"{_PLOTS1}draw_two_architectures",
        f"{_TABLES}spectral_values"),
    CatalogueEntry("fig1.4", "ch1", "The norm of layer noise, measured and predicted", NO_DATA, 0,
        "ch1_spectral.layer_noise:noise_norms", f"{_PLOTS1}draw_layer_noise"),
    CatalogueEntry("table1.1", "ch1", "The architecture's constant in the spectral bound",
        NO_DATA, 0, "ch1_spectral.constants:architecture_constants", f"{_PLOTS1}draw_constants",
        f"{_TABLES}architecture_constants"),
    CatalogueEntry("figA.1", "ch1", "Non-zeros in a row and in a column", NO_DATA, 0,
        f"{_SKETCH}sparsity", f"{_SKETCHES}draw_sparsity"),
    CatalogueEntry("figA.2", "ch1", "The filters that overlap one pixel", NO_DATA, 0,
        f"{_SKETCH}overlaps", f"{_SKETCHES}draw_overlaps"),
    CatalogueEntry("figA.3", "ch1", "A convolution in the frequency domain", NO_DATA, 0,
        f"{_SKETCH}frequency_blocks", f"{_SKETCHES}draw_frequency_blocks"),
    CatalogueEntry("figA.4", "ch1", "The KL divergence falls as the variance grows", NO_DATA, 0,
        f"{_SKETCH}kl_integrands", f"{_SKETCHES}draw_kl_integrands"),
    CatalogueEntry("figA.5", "ch1", "Rising shares of augmented images, for Bartlett's R'",
        CIFAR, 33, f"{_CH1}bartlett_sweep", f"{_PLOTS1}draw_sweep"),
    CatalogueEntry("extra.random_labels", "ch1", "Spectral complexity on true and random labels",
        CIFAR, 4, "ch1_spectral.extras:random_labels", f"{_EXTRAS1}draw_random_labels",
        f"{_EXTRAS1}random_labels_table"),
    CatalogueEntry("extra.invariance", "ch1", "Learnt against architectural invariance", CIFAR, 7,
        "ch1_spectral.extras:sources_of_invariance", f"{_EXTRAS1}draw_invariance",
        f"{_EXTRAS1}invariance_table"),
    _risk_complexity("fig2.1", "ch2", "Isotropic and VI posteriors on MNIST-10", MNIST, 3,
        f"{_CH2}baselines_on_mnist"),
    _risk_complexity("fig2.2", "ch2", "Isotropic and VI posteriors on every data set", BOTH, 40,
        f"{_CH2}baselines"),
    CatalogueEntry("fig2.3", "ch2", "The loss along random directions", BOTH, 9,
        f"{_CH2}loss_profiles", f"{_PLOTS2}draw_loss_profiles"),
    _risk_complexity("fig2.4", "ch2", "Closed-form diagonal posteriors, and the oracle prior",
        BOTH, 47, f"{_CH2}diagonal_closed_forms"),
    _risk_complexity("fig2.5", "ch2", "sK-FAC and full Kronecker posteriors", BOTH, 55,
        f"{_CH2}beyond_mean_field"),
    CatalogueEntry("extra.dead_units", "ch2", "Why the oracle prior is at chance on CIFAR", BOTH,
        2, "ch2_variational.dead_units:oracle_noise", table=f"{_EXTRAS2}dead_units_table"),
    CatalogueEntry("tableB.5", "ch2", "Grids and running times", BOTH, 70,
        f"{_CH2}running_times", table=f"{_TABLES}running_times"),
    CatalogueEntry("extra.learnt", "ch2", "Dziugaite and Roy's learnt posterior beside Figure 2.2",
        MNIST, 10, "ch2_variational.learnt:learnt_against_fixed_means",
        f"{_EXTRAS2}draw_learnt", f"{_EXTRAS2}learnt_table"),
    _risk_complexity("fig3.1", "ch3", "DP-SGD against the isotropic bound", BOTH, 55,
        f"{_CH3}private_against_isotropic"),
    CatalogueEntry("table3.1", "ch3", "Private bounds: the thesis's, ours unproved, and certified",
        BOTH, 80, f"{_CH3}best_private_bounds", table=f"{_TABLES}private_bounds"),
    CatalogueEntry("fig3.2", "ch3", "The last layer's inputs on the 10-class problems", BOTH, 10,
        f"{_CH3}first_latent_pictures", f"{_PLOTS3}draw_latent"),
    CatalogueEntry("table3.2", "ch3", "Generative against discriminative last layers", BOTH, 27,
        f"{_CH3}generative_against_discriminative", table=f"{_TABLES}last_layer_errors"),
    CatalogueEntry("fig3.3", "ch3", "The phase transition on synthetic data", NO_DATA, 1,
        "ch3_privacy.synthetic:phase_diagram", f"{_PLOTS3}draw_phase_diagram"),
    _risk_complexity("fig3.4", "ch3", "A private last layer against the private network", BOTH, 58,
        f"{_CH3}private_last_layer"),
    CatalogueEntry("table3.3", "ch3", "Intrinsic dimension and predicted complexity", BOTH, 35,
        f"{_CH3}predicted_complexities", table=f"{_TABLES}predicted_complexities"),
    _risk_complexity("fig3.5", "ch3", "Figure 1 again, as the thesis's summary", MNIST, 3,
        _HEADLINE),
    CatalogueEntry("figC.1", "ch3", "Generalised privacy and the packing argument", NO_DATA, 0,
        "ch3_privacy.schematic:privacy_schematic", f"{_PLOTS3}draw_privacy_schematic"),
    _risk_complexity("figC.2", "ch3", "The effect of optimising the posterior", BOTH, 70,
        f"{_CH3}optimised_against_prior"),
    CatalogueEntry("figC.3", "ch3", "The last layer's inputs on every data set", BOTH, 27,
        f"{_CH3}all_latent_pictures", f"{_PLOTS3}draw_latent"),
    CatalogueEntry("talk.gibbs", "talk", "Lever's and the privacy bound for SGLD (optimistic)",
        MNIST, 3, "data_priors.langevin:gibbs_curves", f"{_TALK}draw_gibbs"),
    CatalogueEntry("talk.oracle", "talk", "Only a data-dependent oracle prior is non-vacuous",
        NO_DATA, 0, "data_priors.toy:oracle_priors", f"{_TALK}draw_oracle"),
    CatalogueEntry("talk.predict", "talk", "The paths of SGD on a prefix and on all the examples",
        MNIST, 2, "data_priors.paths:sgd_paths", f"{_TALK_EXTRAS}draw_paths",
        f"{_TALK_EXTRAS}paths_table"),
    CatalogueEntry("talk.distance", "talk", "How well SGD on a prefix predicts SGD", EVERY, 14,
        "data_priors.distance:scaled_distances", f"{_TALK}draw_distances"),
    CatalogueEntry("talk.coupled", "talk", "Bounds for SGD's weights with coupled priors",
        GREYS, 20, "data_priors.coupled:coupled_bounds", *_TALK_VIEWS),
    CatalogueEntry("talk.half", "talk", "Coupled LeNets whose means come from 30,000 examples",
        MNIST, 7, "data_priors.half:bounds_on_half", f"{_TALK_EXTRAS}draw_half",
        f"{_TALK_EXTRAS}half_table"),
    CatalogueEntry("talk.covariance", "talk", "The same with an oracle covariance", GREYS, 20,
        "data_priors.coupled:oracle_covariance", *_TALK_VIEWS),
    CatalogueEntry("talk.direct", "talk", "Minimising the bound directly", GREYS, 20,
        "data_priors.direct:direct_bounds", *_TALK_VIEWS),
    CatalogueEntry("talk.descent", "talk", "Why direct minimisation stays beside its prior", MNIST,
        1, "data_priors.steepest:moves_from_the_prior", table=f"{_TALK_EXTRAS}moves_table"),
    CatalogueEntry("records", "records", "Our certificates beside the published ones", EVERY, 290,
        "records.experiments:records", "reporting.records:draw", "reporting.records:table"),
    *map(_ablation, ABLATIONS),
)
# fmt: on


def select(names: Sequence[str]) -> list[CatalogueEntry]:
    """Return the entries that these ids and groups name, each once. Case does not matter."""
    chosen = []
    for name in names:
        found = [e for e in ENTRIES if name.lower() in (e.id.lower(), e.group, "all")]
        if not found:
            raise UserError(
                f"There is no figure, table or group {name!r}. `thesis-repro list` shows them all."
            )
        chosen += found
    return list(dict.fromkeys(chosen))
