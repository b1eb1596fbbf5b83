"""The network that `train` builds for a table: a blend of three models, its members.

The members are a linear model, boosted trees and a small perceptron. Each is fitted in NumPy, and
validation inside the prefix decides how strongly it is regularised, how long it trains and how
much it counts. `network.py` then writes all three as the weights of ordinary Keras layers.
"""
