"""Back-propagation through three logistic layers, compiled: a permutation test trains a thousand networks.

Samples are columns. `weights[layer, unit]` holds a unit's bias and then its inputs' weights, padded with
zeros; `sizes` are the numbers of inputs and of each layer's units.
"""

import numpy as np

from bidsapp.jit import kernel


@kernel
def logistic(values: np.ndarray) -> None:
    """In place, to within 1e-13. Unlike `exp`, a short series and eight squarings vectorise."""
    for k in range(len(values)):
        x = min(max(-values[k], -40.0), 40.0) / 256
        power = 1 + x * (1 + x / 2 * (1 + x / 3 * (1 + x / 4 * (1 + x / 5 * (1 + x / 6 * (1 + x / 7))))))
        for _ in range(8):
            power *= power
        values[k] = 1 / (1 + power)


@kernel
def forward(weights: np.ndarray, sizes: np.ndarray, states: np.ndarray) -> None:
    """From the inputs in `states[0]`, fill in each layer's outputs."""
    for layer in range(3):
        for unit in range(sizes[layer + 1]):
            out = states[layer + 1, unit]
            for k in range(len(out)):
                out[k] = weights[layer, unit, 0]
            for source in range(sizes[layer]):
                weight, value = weights[layer, unit, source + 1], states[layer, source]
                for k in range(len(out)):
                    out[k] += weight * value[k]
            logistic(out)


@kernel
def gradient(
    weights: np.ndarray, sizes: np.ndarray, states: np.ndarray, targets: np.ndarray, shares: np.ndarray
) -> np.ndarray:
    """Of half the squared error, in which each sample counts by its share."""
    forward(weights, sizes, states)
    slopes, blame = np.zeros(weights.shape), np.zeros((4, max(sizes[1], sizes[2], sizes[3]), len(shares)))
    for unit in range(sizes[3]):
        for k in range(len(shares)):
            blame[3, unit, k] = shares[k] * (states[3, unit, k] - targets[unit, k])
    for layer in range(2, -1, -1):
        for unit in range(sizes[layer + 1]):
            own, out = blame[layer + 1, unit], states[layer + 1, unit]
            total = 0.0
            for k in range(len(own)):
                own[k] *= out[k] * (1 - out[k])
                total += own[k]
            slopes[layer, unit, 0] = total
            for source in range(sizes[layer]):
                total, value = 0.0, states[layer, source]
                for k in range(len(own)):
                    total += own[k] * value[k]
                slopes[layer, unit, source + 1] = total
                if layer:
                    weight, below = weights[layer, unit, source + 1], blame[layer, source]
                    for k in range(len(own)):
                        below[k] += weight * own[k]
    return slopes


@kernel
def train(
    weights: np.ndarray,
    sizes: np.ndarray,
    states: np.ndarray,
    targets: np.ndarray,
    shares: np.ndarray,
    decay: float,
    steps: int,
) -> None:
    """Adam on all samples at once, so that their order does not matter. Biases do not decay."""
    flat, speed, power = weights.reshape(-1), np.zeros(weights.size), np.zeros(weights.size)
    for step in range(1, steps + 1):
        slopes = gradient(weights, sizes, states, targets, shares).reshape(-1)
        rate = 0.15 * (1 - step / (steps + 1)) * np.sqrt(1 - 0.99**step) / (1 - 0.9**step)
        for k in range(len(flat)):
            slope = slopes[k] + (decay * flat[k] if k % weights.shape[2] else 0.0)
            speed[k] += 0.1 * (slope - speed[k])
            power[k] += 0.01 * (slope**2 - power[k])
            flat[k] -= rate * speed[k] / (np.sqrt(power[k]) + 1e-6)
