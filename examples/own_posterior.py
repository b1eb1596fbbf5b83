"""A posterior of your own, certified and drawn on the thesis's Figure 1.

The idea to try: a weight may take more noise where its input is usually small.
"""

import numpy as np

import thesis_repro

figure = thesis_repro.load_figure("fig1")
x, y = figure.data

energies = []  # the mean square of each layer's inputs, with a 1 for the bias
for matrix in figure.weights:
    x = np.column_stack([x, np.ones(len(x), x.dtype)])
    energies.append(np.mean(x**2, axis=0))
    x = np.maximum(x @ matrix, 0)

posteriors = [
    thesis_repro.Gaussian([prior / (1 + 2 * e / e.max()) for e in energies], prior)
    for prior in 2.0 ** np.arange(-10, -6)
]
certificates = figure.add("By input energy", posteriors)

ours = min(each.bound for each in certificates)
theirs = min(point["certificate"]["bound"] for point in figure.points["skfac"])
for name, bound in (("Ours", ours), ("sK-FAC", theirs)):
    print(f"{name}: {np.ceil(1000 * bound) / 10}%")  # a bound is rounded up
print(f"Drawn in {figure.save('results')}")
