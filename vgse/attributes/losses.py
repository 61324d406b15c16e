"""The four losses of VGSE's patch clustering (Xu et al., CVPR 2022) and one of ours, as means over a batch.

`assignments` is (patches, attributes), and each row sums to 1.
"""

import torch
from torch import Tensor
from torch.nn import functional

TINY = 1e-8
MOST_IN_ONE_CLASS = 0.4


def neighbour_loss(assignments: Tensor, neighbours: Tensor) -> Tensor:
    """Minus the log of the chance that a patch and its neighbour, in the same row of `neighbours`, share a cluster."""
    return -(assignments * neighbours).sum(dim=1).clamp(min=TINY).log().mean()


def entropy_loss(assignments: Tensor) -> Tensor:
    """Minus the entropy of the mean assignment, which is lowest when all clusters are used equally."""
    mean = assignments.mean(dim=0)
    return (mean * mean.clamp(min=TINY).log()).sum()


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
