"""Higham and Higham, "Deep Learning: An Introduction for Applied Mathematicians": ten points, 23 parameters."""

import numpy as np

import fastmlp

x1 = [0.1, 0.3, 0.1, 0.6, 0.4, 0.6, 0.5, 0.9, 0.4, 0.7]
x2 = [0.1, 0.4, 0.5, 0.9, 0.2, 0.3, 0.6, 0.2, 0.4, 0.6]
X = np.column_stack([x1, x2])
Y = np.array([[1, 0]] * 5 + [[0, 1]] * 5)


def run(seed):
    net = fastmlp.Network([2, 2, 3, 2], "sigmoid", output_activation="sigmoid", loss="quadratic", init=0.5, seed=seed)
    # Their rate is 0.05, for a cost with a factor of ½. Ten rows for 10⁵ epochs make 10⁶ steps.
    fastmlp.train(net, X, Y, optimizer=fastmlp.SGD(0.025), batch_size=1, epochs=100_000)
    return int((net(X).argmax(axis=1) == Y.argmax(axis=1)).sum()), net.cost(X, Y)


if __name__ == "__main__":
    for seed in range(8):
        right, cost = run(seed)
        print(f"seed {seed}: {right} of 10 right, cost {cost:.1e}")
