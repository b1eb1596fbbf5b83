import numpy as np
import pytest
from scipy import special

from thesis_repro.bounds import Certificate
from thesis_repro.bounds.choices import PRIOR_VARIANCES
from thesis_repro.bounds.unions import event_count
from thesis_repro.ch2_variational import dead_units, learnt, variational_fit
from thesis_repro.ch2_variational.settings import DeadUnits, LearntPosterior, Variational
from thesis_repro.gibbs.posterior import isotropic
from thesis_repro.lab.networks import TrainedNetwork, trained_network
from thesis_repro.lab.problems import DataSettings, Problem, load_problem
from thesis_repro.lab.settings import MnistTraining
from thesis_repro.lab.workspace import Workspace
from thesis_repro.networks import mlp


def network_of(weights, x, y):
    initial = [layer - 0.1 for layer in weights]
    return TrainedNetwork(Problem("toy", 3, x, y, x, y, "data"), initial, weights, 0.1, 0.1, "toy")


def test_vis_objective_is_the_mean_loss_of_whole_networks_plus_the_weighted_kl(space, tiny, rng):
    weights, x, y = tiny
    network = network_of(weights, np.tile(x, (100, 1)), np.tile(y, 100))

    def loss(variance):
        draws = (isotropic(weights, variance).sample(rng) for _ in range(1000))
        logits = np.array([mlp.activations(draw, x)[-1] for draw in draws])
        return -special.log_softmax(logits, axis=2)[:, np.arange(len(y)), y].mean()

    found = variational_fit.objectives(space, network, isotropic(weights, 0.02), 0.01, 0.1)
    kl = sum(layer.size for layer in weights) * (0.2 - 1 - np.log(0.2)) / 2
    assert found["start"] == pytest.approx(loss(0.1), rel=0.08)
    assert found["end"] == pytest.approx(loss(0.02) + kl / (0.01 * 4000), rel=0.03)


@pytest.mark.parametrize(("rate", "warns"), [(0.05, False), (8.0, True)])
def test_a_vi_fit_that_ends_above_its_start_says_so(tmp_path, tiny, capsys, rate, warns):
    space = Workspace(tmp_path, sections=[Variational(epochs=1, rate=rate, batch_size=10)])
    variational_fit.fit_mean_field(space, network_of(*tiny), 1.0, 0.3)
    assert ("the objective rose" in capsys.readouterr().err) == warns


def test_the_learnt_posterior_descends_and_pays_for_every_prior_variance(tmp_path):
    sections = [DataSettings(2000, 200), MnistTraining((8,), 1), LearntPosterior(steps=60)]
    space = Workspace(tmp_path, sections=sections)
    network = trained_network(space, load_problem(space, "mnist2"))
    (point,) = learnt.learnt_series(space, network)["points"]
    certificate = Certificate.from_dict(point["certificate"])
    certificate.check()
    assert event_count("sample", certificate.unions) == len(PRIOR_VARIANCES)
    assert point["objective"]["end"] < point["objective"]["start"] - 0.05
    assert point["published_bound"] < certificate.bound


def test_the_oracles_noise_ruins_a_network_only_through_its_dead_units(tmp_path, tiny):
    weights, x, _ = tiny
    weights[0][:, :2] = 0
    weights[0][-1, :2] = -1
    y = mlp.activations(weights, x)[-1].argmax(axis=1).astype(np.int32)
    space = Workspace(tmp_path, sections=[DeadUnits(kl_weights=(1e-5,))])
    found = dead_units._diagnosis(space, network_of(weights, np.tile(x, (20, 1)), np.tile(y, 20)))
    assert found["dead_shares"][0] == pytest.approx(2 / 6)
    (risks,) = found["risks"]
    assert risks["others"] < 0.1
    assert min(risks["all"], risks["flat"]) > 0.3
