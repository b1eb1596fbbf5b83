"""The same runs in Opacus, in its own environment: opacus_steps.py KIND STEPS MODE THREADS.

Batches are cut straight from one tensor, which is quicker than Opacus's data loader.
"""

import sys
import warnings

import opacus
import torch
from torch import nn


def build(kind: str) -> tuple[nn.Module, tuple[int, ...]]:
    if kind == "dense":
        hidden = [nn.Linear(784, 300), nn.ReLU(), nn.Linear(300, 300), nn.ReLU()]
        return nn.Sequential(*hidden, nn.Linear(300, 10)), (784,)
    hidden = [
        *(nn.Conv2d(1, 16, 8, 2, 3), nn.ReLU(), nn.MaxPool2d(2, 1)),
        *(nn.Conv2d(16, 32, 4, 2), nn.ReLU(), nn.MaxPool2d(2, 1)),
        *(nn.Flatten(), nn.Linear(512, 32), nn.ReLU()),
    ]
    return nn.Sequential(*hidden, nn.Linear(32, 10)), (1, 28, 28)


def main(kind: str, steps: int, mode: str, threads: int) -> None:
    warnings.simplefilter("ignore")
    torch.set_num_threads(threads)
    (model, shape), loss = build(kind), nn.CrossEntropyLoss()
    if mode.endswith("+channels_last"):
        model = model.to(memory_format=torch.channels_last)
    x, y = torch.rand(10_000, *shape), torch.randint(10, (10_000,))
    model, optimizer, *others = opacus.PrivacyEngine().make_private(
        module=model,
        optimizer=torch.optim.SGD(model.parameters(), 0.15),
        criterion=loss,
        data_loader=torch.utils.data.DataLoader(torch.utils.data.TensorDataset(x, y), 250),
        noise_multiplier=1.0,
        max_grad_norm=1.0,
        grad_sample_mode=mode.split("+")[0],
    )
    loss = others[0] if mode.startswith("ghost") else loss
    for _ in sys.stdin:
        for _ in range(steps):
            rows = torch.nonzero(torch.rand(len(y)) < 250 / len(y))[:, 0]
            optimizer.zero_grad()
            loss(model(x[rows]), y[rows]).backward()
            optimizer.step()
        print(flush=True)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), sys.argv[3], int(sys.argv[4]))
