"""PyTorch modules and tensors."""

import copy

import numpy as np
import pandas as pd
import pytest

from thesis_repro import certify, evaluate

torch = pytest.importorskip("torch", reason="only the stack frameworks has PyTorch, for the CPU")
nn = torch.nn
pytestmark = pytest.mark.filterwarnings("ignore:.*(taken for logits|worse than a guess)")


@pytest.fixture
def module():
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(3, 8), nn.BatchNorm1d(8), nn.Dropout(), nn.Linear(8, 2))


def probabilities(module, x):
    reference = copy.deepcopy(module).eval()
    logits = reference(torch.tensor(x).to(next(reference.parameters()).dtype))
    return logits.double().softmax(dim=1)[:, 1].detach().numpy()


@pytest.mark.parametrize("form", ["array", "table", "tensor", "double", "scripted", "function"])
def test_a_module_is_run_for_inference(form, module, churn, agrees):
    x, y, options = churn.x / 20, churn.y.to_numpy(), {}
    p = probabilities(module, x)
    if form == "table":
        x, options = pd.DataFrame(x).assign(segment=list("ab") * 200), {"by": "segment"}
    elif form in ("tensor", "function"):
        x, y = torch.tensor(x, requires_grad=True), torch.tensor(y)
    model = {
        "double": lambda: module.double(),
        "scripted": lambda: torch.jit.script(module),
        "function": lambda: module.eval().forward,
    }.get(form, lambda: module)()
    agrees(model, x, y, p, truth=churn.y, **options)


def test_the_module_is_left_as_it_was_even_if_it_fails(module, churn):
    module[2].eval()
    state, seen = copy.deepcopy(module.state_dict()), []
    module.register_forward_hook(lambda _, x, out: seen.append((len(out), out.requires_grad)))
    result = certify(module, holdout=(churn.x, churn.y))
    assert "Sequential (PyTorch), with 66 weights" in " ".join(str(result).split())
    assert all(rows < 400 and not has_gradient for rows, has_gradient in seen)
    with pytest.raises(ValueError, match="fails on 400 rows of the test set, with RuntimeError"):
        evaluate(module, churn.x[:, :2], churn.y)
    assert [part.training for part in module.modules()] == [True, True, True, False, True]
    assert all(torch.equal(state[name], value) for name, value in module.state_dict().items())


def test_half_precision_is_not_taken_for_randomness(module, churn, observed):
    module = module.to(torch.bfloat16)
    error = np.mean((probabilities(module, churn.x) > 0.5) != churn.y)
    assert observed(module, churn.x, churn.y)["error"] == pytest.approx(error, abs=0.02)


def test_tokens_stay_whole_and_a_dictionary_gives_keywords(rng, observed):
    class Reader(nn.Module):
        def __init__(self):
            super().__init__()
            self.table = nn.EmbeddingBag(50, 3)

        def forward(self, tokens, shift):
            return {"logits": self.table(tokens) + shift}

    x = {"shift": rng.normal(size=(200, 3)), "tokens": rng.integers(50, size=(200, 6))}
    module, y = Reader(), rng.integers(3, size=200)
    logits = module(**{name: torch.tensor(part) for name, part in x.items()})["logits"]
    error = np.mean(logits.argmax(dim=1).numpy() != y)
    assert observed(module, x, y)["error"] == pytest.approx(error)
    assert observed(module, (x["tokens"], x["shift"]), y)["error"] == pytest.approx(error)
    assert observed(logits, None, torch.tensor(y))["error"] == pytest.approx(error)


def test_statistics_of_the_batch_are_refused(churn):
    module = nn.Sequential(nn.BatchNorm1d(3, track_running_stats=False), nn.Linear(3, 2))
    with pytest.raises(ValueError, match="looks at the other rows"):
        evaluate(module, churn.x, churn.y)


def test_tensors_of_training_data_are_searched_for_leaks(module, churn):
    x, y = torch.tensor(churn.x), torch.tensor(churn.y.to_numpy())
    with pytest.raises(ValueError, match="overlaps the training data: 20 of its rows"):
        evaluate(module, x[180:], y[180:], trained_on=(x[:200], y[:200]))
