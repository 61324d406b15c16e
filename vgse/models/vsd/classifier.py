"""The final classifier, on real features of seen classes and generated features of unseen ones."""

import torch
from torch import Tensor
from torch.nn import functional

SCALE = 5.0
BATCH = 1024
RATE = 0.004


def fit_directions(rows: Tensor, labels: Tensor, start: Tensor, steps: int) -> Tensor:
    """Class directions as (classes, dimensions), moved from `start` by a class-balanced cosine softmax."""
    rows, directions = functional.normalize(rows), functional.normalize(start).requires_grad_()
    odds = 1 / torch.bincount(labels)[labels].cpu()
    optimiser = torch.optim.Adam([directions], lr=RATE, fused=True)
    for batch in torch.multinomial(odds, steps * BATCH, replacement=True).to(rows.device).split(BATCH):
        loss = functional.cross_entropy(SCALE * rows[batch] @ functional.normalize(directions).T, labels[batch])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    return directions.detach()
