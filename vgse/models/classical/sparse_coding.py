"""Non-negative sparse codes: minimise |X - codes atoms|^2 / 2 + sparsity |codes|_1, with atoms of length 1.

Every image is coded at once by matrix products; scikit-learn's coders solve one image at a time.
"""

import numpy as np

from vgse.arrays import Array, unit_rows
from vgse.models.ridge import solve_ridge


def encode(features: Array, atoms: Array, sparsity: float, steps: int = 40) -> Array:
    """Codes (images, atoms), by accelerated proximal gradient."""
    gram = atoms @ atoms.T
    rate = 1 / max(float(np.linalg.eigvalsh(gram)[-1]), 1.0)
    pull = rate * (features @ atoms.T - sparsity)
    carry = np.eye(len(atoms), dtype=atoms.dtype) - rate * gram
    codes = ahead = np.zeros_like(pull)
    for step in range(steps):
        previous, codes = codes, np.maximum(ahead @ carry + pull, 0)
        ahead = codes + step / (step + 3) * (codes - previous)
    return codes


def learn_atoms(features: Array, n_atoms: int, sparsity: float, seed: int, rounds: int = 8) -> Array:
    """A dictionary (atoms, dimensions), by turns of coding and least squares from randomly chosen images."""
    atoms = unit_rows(np.random.default_rng(seed).permutation(features)[:n_atoms])
    for _ in range(rounds):
        codes = encode(features, atoms, sparsity, steps=15)
        # The small pull towards the old atoms keeps those that no image uses.
        atoms = unit_rows(solve_ridge(codes.T @ codes, codes.T @ features + 0.01 * atoms, 0.01))
    return atoms
