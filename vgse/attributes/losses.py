"""The four losses of VGSE's patch clustering (Xu et al., CVPR 2022) and two of ours, as means over a batch.

`assignments` is (patches, attributes), and each row sums to 1. Where a loss takes `weights`, one for each
patch, there may be a leading axis of separate clusterings.
"""

import torch
from torch import Tensor
from torch.nn import functional

TINY = 1e-8
MOST_IN_ONE_CLASS = 0.4
RETENTION_PENALTY = 0.02  # for each picture in the batch


def neighbour_loss(assignments: Tensor, neighbours: Tensor, weights: Tensor | None = None) -> Tensor:
    """Minus the log of the chance that a patch and its neighbour, in the same row of `neighbours`, share a cluster."""
    costs = -(assignments * neighbours).sum(dim=-1).clamp(min=TINY).log()
    return (costs if weights is None else costs * weights).mean()


def entropy_loss(assignments: Tensor, weights: Tensor | None = None) -> Tensor:
    """Minus the entropy of the mean assignment, which is lowest when all clusters are used equally."""
    if weights is not None:
        assignments = assignments * (weights / weights.mean(dim=-1, keepdim=True).clamp(min=TINY))[..., None]
    mean = assignments.mean(dim=-2)
    return (mean * mean.clamp(min=TINY).log()).sum(dim=-1).mean()


def class_loss(assignments: Tensor, classifier: Tensor, labels: Tensor) -> Tensor:
    """Cross-entropy of each patch's class, predicted from its assignment by `classifier` (attributes, classes)."""
    return functional.cross_entropy(assignments @ classifier, labels)


def semantic_loss(assignments: Tensor, regressor: Tensor, knowledge: Tensor) -> Tensor:
    """The unsquared distance from `assignments @ regressor` to each patch's class vector in `knowledge`.

    A zero row of `knowledge` stands for a class that no source covers, and adds nothing.
    """
    distances = torch.linalg.vector_norm(assignments @ regressor - knowledge, dim=1)
    return (distances * knowledge.any(dim=1)).mean()


def sharing_loss(assignments: Tensor, labels: Tensor, tally: Tensor) -> Tensor:
    """Pushes an attribute that one class holds too much of away from that class, and toward the others.

    A batch is too small to tell who holds an attribute, so `tally` counts recent patches as (classes, attributes).
    Being in the top class, less that class's share, is how a patch would change the share. Ours, not the paper's.
    """
    share, holder = (tally / tally.sum(dim=0).clamp(min=TINY)).max(dim=0)
    change = (labels[:, None] == holder).to(share.dtype) - share
    return (assignments * change * (share - MOST_IN_ONE_CLASS).clamp(min=0)).sum(dim=1).mean()


def retention_loss(strengths: Tensor, features: Tensor) -> Tensor:
    """The squared error of the best ridge regression from centred `strengths` (pictures, attributes) to `features`.

    It is lowest when the attributes together keep all that the features tell, of any class. Ours, not the paper's.
    """
    with torch.no_grad():
        penalty = RETENTION_PENALTY * len(strengths) * torch.eye(strengths.shape[1], device=strengths.device)
        weights = torch.linalg.solve(strengths.T @ strengths + penalty, strengths.T @ features)
    return (strengths @ weights - features).square().sum(dim=1).mean()
