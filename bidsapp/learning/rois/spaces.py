"""The two discriminant spaces, each with its classifier. Inputs are centred; positive margins call a case."""

import numpy as np

from bidsapp.learning.rois import network_kernels as kernels

HIDDEN, BOTTLENECK, STEPS, DECAY = 3, 2, 200, 0.01


class LinearSpace:
    """Fisher's one direction for two classes, and the nearest neighbour along it."""

    def __init__(self, X: np.ndarray, cases: np.ndarray) -> None:
        # The direction does not depend on the columns' units, but the rounding would.
        spread = X.std(axis=0)
        classes = X[cases] / spread, X[~cases] / spread
        residuals = (own - own.mean(axis=0) for own in classes)
        within = sum(own.T @ own / len(own) / 2 for own in residuals) + 1e-8 * np.eye(len(spread))
        direction = np.linalg.solve(within, classes[0].mean(axis=0) - classes[1].mean(axis=0)) / spread
        self.direction = direction / ((X @ direction).std() or 1)
        self.places = [np.sort(X[own] @ self.direction) for own in (~cases, cases)]

    def coordinates(self, X: np.ndarray) -> np.ndarray:
        return (X @ self.direction)[:, None]

    def margins(self, X: np.ndarray) -> np.ndarray:
        """The distance to the nearest control less that to the nearest case.

        On a line, a class twice as large is half as far, so each distance is weighed by its class's share.
        Beyond the outermost sample that would overturn the call, so places stop there.
        """
        known = np.concatenate(self.places)
        places = (X @ self.direction).clip(known.min(), known.max())
        to_control, to_case = (len(own) / len(known) * _to_nearest(places, own) for own in self.places)
        return to_control - to_case


class NonlinearSpace:
    """A logistic network. Its bottleneck is the space, and its output for each class the classifier."""

    def __init__(self, X: np.ndarray, cases: np.ndarray, seed: int) -> None:
        self.sizes = np.array([X.shape[1], HIDDEN, BOTTLENECK, 2])
        self.weights = np.zeros((3, self.sizes[1:].max(), self.sizes.max() + 1))
        rng = np.random.default_rng(seed)
        for layer, inputs, units in zip(self.weights, self.sizes, self.sizes[1:], strict=False):
            layer[:units, : inputs + 1] = rng.normal(0, 1 / np.sqrt(inputs + 1), (units, inputs + 1))
        targets, shares = np.array([~cases, cases], float), 0.5 / np.where(cases, cases.sum(), (~cases).sum())
        kernels.train(self.weights, self.sizes, self.states(X), targets, shares, DECAY / len(X), STEPS)

    def states(self, X: np.ndarray) -> np.ndarray:
        """The inputs and each layer's outputs, by unit and sample."""
        states = np.zeros((4, self.sizes.max(), len(X)))
        states[0, : X.shape[1]] = X.T
        kernels.forward(self.weights, self.sizes, states)
        return states

    def coordinates(self, X: np.ndarray) -> np.ndarray:
        return self.states(X)[2, :BOTTLENECK].T

    def margins(self, X: np.ndarray) -> np.ndarray:
        control, case = self.states(X)[3, :2]
        return case - control


def _to_nearest(places: np.ndarray, ordered: np.ndarray) -> np.ndarray:
    above = np.searchsorted(ordered, places)
    return np.abs(places - ordered.take([above - 1, above], mode="clip")).min(axis=0)
