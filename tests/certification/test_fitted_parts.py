"""A frozen model inside the user's, which remembers its own `fit`, needs the user's word."""

import keras
import pytest
from keras import layers

from thesis_repro import certify, risk_complexity, train
from thesis_repro.errors import UserError
from thesis_repro.networks.graph.copying import copy_model


@pytest.mark.filterwarnings("ignore")
def test_each_call_on_training_data_asks_about_a_fitted_base(zoo, rng, brief):
    keras.utils.set_random_seed(0)
    x, y = rng.normal(size=(100, 4)), rng.integers(2, size=100)
    base = zoo.dense(2)
    base.compile("sgd", "mse", run_eagerly=True)
    base.fit(x, x[:, :2], batch_size=100, verbose=0)
    base.trainable = False
    model = zoo.chain((4,), base, layers.Dense(2))
    init = copy_model(model)
    model.layers[-1].set_weights([weight + 0.1 for weight in model.layers[-1].get_weights()])

    with pytest.raises(UserError, match="fitted and is now frozen.*untrained_init"):
        certify(model, x, y, init=init)
    with pytest.raises(UserError, match="fitted and is now frozen.*untrained_init"):
        train(model, x, y)
    with pytest.raises(UserError, match="fitted and is now frozen.*untrained_init"):
        risk_complexity(model, x, y, init=init, methods=["isotropic"])
    result = certify(model, x, y, init=init, assume="untrained_init")
    assert result.certificate.inputs["assume"] == ["untrained_init"]
    assert any("stated" in text and "frozen" in text for text in result.certificate.assumptions)
    # A copy has no history, like a backbone from a file, and is taken on trust.
    assert certify(copy_model(model), x, y, init=init).certificates
