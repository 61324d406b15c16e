from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from vgse.attributes import quality
from vgse.attributes.discovery import Discovery
from vgse.regions.patches import Patches
from vgse.settings import Cluster

PLANTED, CLASSES, CHANNELS = 6, 12, 64
DISCOVERY = Discovery(
    **Cluster(attributes=PLANTED, dimensions=16, entropy_weight=5).model_dump(
        exclude={"max_patches", "folds", "parts", "retention_weight"}
    )
)


def planted(class_strength=0.0):
    """Each class shows three of the planted attributes, and may tint all of its patches in a way of its own."""
    rng = np.random.default_rng(0)
    owned = (np.arange(CLASSES)[:, None] + [0, 1, 3]) % PLANTED
    labels = np.repeat(np.arange(CLASSES), 12)
    truth = owned[labels[:, None], rng.integers(3, size=(len(labels), 9))]
    patches = rng.normal(size=(PLANTED, CHANNELS))[truth] + 0.5 * rng.normal(size=(*truth.shape, CHANNELS))
    patches += class_strength * rng.normal(size=(CLASSES, 1, CHANNELS))[labels]
    return patches.astype(np.float32), labels, np.eye(PLANTED, dtype=np.float32)[owned].sum(axis=1), truth.ravel()


def winners(head, patches):
    return head.assign(Patches(patches)).argmax(axis=2).ravel()


@pytest.mark.parametrize("with_classes", [True, False])
def test_planted_attributes_are_found(with_classes):
    patches, labels, knowledge, truth = planted()
    head = DISCOVERY.fit(patches, labels, knowledge) if with_classes else DISCOVERY.fit(patches)
    assert adjusted_rand_score(truth, winners(head, patches)) > 0.95


def test_sharing_loss_turns_class_detectors_into_shared_attributes():
    patches, labels, knowledge, _ = planted(class_strength=0.9)

    def top_share(**changes):
        head = replace(DISCOVERY, attributes=12, **changes).fit(patches, labels, knowledge)
        counts = quality.cross_counts(winners(head, patches), np.repeat(labels, 9), (12, CLASSES))
        return np.nanmean(quality.sharing(counts)[0])

    assert top_share(sharing_weight=30) < 0.55 < top_share(sharing_weight=0)


def test_the_seed_decides_the_head():
    patches, labels, knowledge, _ = planted()
    first, again, other = (replace(DISCOVERY, seed=seed).fit(patches, labels, knowledge) for seed in (1, 1, 2))
    np.testing.assert_array_equal(first.centres, again.centres)
    assert not np.allclose(first.centres, other.centres)
    np.testing.assert_allclose(first.profile(Patches(patches)).sum(axis=1), 1, rtol=1e-5)


def test_attributes_are_not_split_by_side_of_the_frame():
    patches, _, _, truth = planted()
    rng = np.random.default_rng(1)
    patches += 2 * np.tile([-1, 0, 1], 3)[:, None] * rng.normal(size=CHANNELS).astype(np.float32)
    found = winners(replace(DISCOVERY, attributes=2 * PLANTED).fit(patches), patches)
    assert adjusted_rand_score(np.arange(len(found)) % 3, found) < 0.05 < adjusted_rand_score(truth, found)
