"""A tree-shaped conditional random field over binary attributes, with exact inference.

log p(a | x) = sum_i field_i(x) a_i + sum_i coupling_i a_i a_parent(i) - log Z(x). A full table for each edge would
add nothing: its other three entries fold into the fields.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import breadth_first_order, minimum_spanning_tree

from vgse.arrays import Array
from vgse.models.classical.convex import minimise, sigmoid, softplus


@dataclass(frozen=True)
class Tree:
    """`levels` lists the nodes at each depth below the root. The root is node 0 and its own parent."""

    parents: Array
    levels: list[Array]

    def infer(self, fields: Array, couplings: Array) -> tuple[Array, Array, Array]:
        """Belief propagation on `fields` (nodes, images): log Z, p(a_i = 1), and p(a_i = a_parent(i) = 1)."""
        upward, coupling = fields.copy(), couplings[:, None]
        for nodes in reversed(self.levels):
            messages = softplus(upward[nodes] + coupling[nodes]) - softplus(upward[nodes])
            for parent, message in zip(self.parents[nodes], messages, strict=True):
                upward[parent] += message
        single, both = sigmoid(upward), np.zeros_like(upward)
        for nodes in self.levels:
            above = single[self.parents[nodes]]
            both[nodes] = above * sigmoid(upward[nodes] + coupling[nodes])
            single[nodes] = both[nodes] + (1 - above) * single[nodes]
        return softplus(upward).sum(axis=0), single, both


def chow_liu_tree(table: Array) -> Tree:
    """The spanning tree of most mutual information between the columns of a binary table, from smoothed counts."""
    if not table.size:
        return Tree(np.zeros(0, int), [])
    states = np.stack([1 - table, table]).astype(np.float64)
    joint = (states.transpose(0, 2, 1)[:, None] @ states[None] + 0.25) / (len(table) + 1)
    independent = joint.sum(axis=1, keepdims=True) * joint.sum(axis=0, keepdims=True)
    information = (joint * np.log(joint / independent)).sum(axis=(0, 1))
    order, parents = breadth_first_order(minimum_spanning_tree(np.triu(1 - information, 1)), 0, directed=False)
    parents[0] = 0
    depths = np.zeros(len(parents), int)
    for node in order[1:]:
        depths[node] = depths[parents[node]] + 1
    return Tree(parents, [np.flatnonzero(depths == depth) for depth in range(1, depths.max() + 1)])


def fit_crf(tree: Tree, scores: Array, present: Array, penalty: float) -> Array:
    """Maximum likelihood for field_i = gain_i score_i + bias_i. Returns the gains, biases and couplings as rows.

    `scores` and `present` are (images, attributes).
    """
    scores, present = np.ascontiguousarray(scores.T), np.ascontiguousarray(present.T)

    def statistics(single: Array, both: Array) -> Array:
        return np.stack([(single * scores).mean(axis=1), single.mean(axis=1), both.mean(axis=1)])

    observed = statistics(present, present * present[tree.parents])
    observed[2, :1] = 0  # The root has no edge.

    def objective(parameters: Array) -> tuple[float, Array]:
        gains, biases, couplings = parameters
        log_partition, single, both = tree.infer(gains[:, None] * scores + biases[:, None], couplings)
        value = log_partition.mean() + (parameters * (penalty / 2 * parameters - observed)).sum()
        return value, statistics(single, both) - observed + penalty * parameters

    return minimise(objective, np.zeros_like(observed))
