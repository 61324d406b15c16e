"""Penalised linear models with many outputs, all fitted at once."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from vgse.arrays import Array, softmax

Loss = Callable[[Array], tuple[float, Array]]


@dataclass(frozen=True)
class Affine:
    weights: Array
    bias: Array

    def __call__(self, features: Array) -> Array:
        return features @ self.weights + self.bias


def sigmoid(logits: Array) -> Array:
    return 0.5 + 0.5 * np.tanh(0.5 * logits)


def softplus(logits: Array) -> Array:
    """log(1 + exp(logits)), several times faster than `np.logaddexp`."""
    return np.maximum(logits, 0) + np.log(1 + np.exp(-np.abs(logits)))


def minimise(objective: Loss, start: Array, tolerance: float = 1e-4) -> Array:
    """L-BFGS in single precision, on an array of any shape. `objective` gives a value and its gradient."""

    def flat(point: Array) -> tuple[float, Array]:
        value, gradient = objective(point.reshape(start.shape).astype(np.float32))
        return float(value), gradient.ravel().astype(np.float64)

    options = {"ftol": tolerance, "maxiter": 100, "maxcor": 5}
    found = minimize(flat, start.ravel(), jac=True, method="L-BFGS-B", options=options)
    return found.x.reshape(start.shape).astype(np.float32)


def fit_affine(features: Array, loss: Loss, n_outputs: int, penalty: float, curvature: float) -> Affine:
    """Minimise `loss(outputs) + penalty / 2 * |weights|^2`.

    `curvature` is about the loss's second derivative in one output. It only sets the units of the search: principal
    components are uncorrelated, so in those units the Hessian is near the identity and a few steps suffice.
    """
    design = np.column_stack([features, np.ones(len(features), np.float32)])
    penalties = np.append(np.full(features.shape[1], penalty), 0).astype(np.float32)[:, None]
    units = (curvature * np.square(design).sum(axis=0)[:, None] + penalties) ** -0.5

    def objective(point: Array) -> tuple[float, Array]:
        weights = point * units
        value, slopes = loss(design @ weights)
        shrinkage = penalties * weights
        return value + float(np.vdot(shrinkage, weights)) / 2, (design.T @ slopes + shrinkage) * units

    weights = minimise(objective, np.zeros((design.shape[1], n_outputs))) * units
    return Affine(weights[:-1], weights[-1])


def fit_logistic(features: Array, present: Array, penalty: float) -> Affine:
    """One logistic regression for each column of `present`, which holds zeros and ones."""

    def loss(logits: Array) -> tuple[float, Array]:
        return (softplus(logits) - present * logits).sum(), sigmoid(logits) - present

    return fit_affine(features, loss, present.shape[1], penalty, curvature=0.2)


def fit_softmax(features: Array, one_hot: Array, penalty: float) -> Affine:
    """Multinomial logistic regression."""

    def loss(logits: Array) -> tuple[float, Array]:
        probabilities = softmax(logits)
        return -np.log((probabilities * one_hot).sum(axis=1) + 1e-30).sum(), probabilities - one_hot

    return fit_affine(features, loss, one_hot.shape[1], penalty, curvature=0.5 / one_hot.shape[1])
