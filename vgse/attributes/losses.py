"""The four losses of VGSE's patch clustering (Xu et al., CVPR 2022), as means over a batch.

`assignments` is (patches, attributes), and each row sums to 1.
"""

import torch
from torch import Tensor
from torch.nn import functional

TINY = 1e-8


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
