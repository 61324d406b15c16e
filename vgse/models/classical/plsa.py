"""Probabilistic latent semantic analysis (Hofmann 1999): p(word | image) = sum of p(word | topic) p(topic | image).

An image is a row of word numbers, and all images have equally many.
"""

import numpy as np
from scipy.sparse import csr_array

from vgse.arrays import Array

STEPS = 25


def fit_topics(words: Array, n_words: int, mixtures: Array) -> Array:
    """p(word | topic) as (words, topics), by EM from a first guess of p(topic | image)."""
    ratios = np.ones(words.shape, np.float32)
    topics = _updated_topics(words, ratios, np.ones((n_words, mixtures.shape[1]), np.float32), mixtures)
    for _ in range(STEPS):
        updated, ratios = _updated_mixtures(topics[words], mixtures)
        topics, mixtures = _updated_topics(words, ratios, topics, mixtures), updated
    return topics


def infer_mixtures(words: Array, topics: Array) -> Array:
    """p(topic | image) as (images, topics), with the topics held fixed."""
    mixtures = np.full((len(words), topics.shape[1]), 1 / topics.shape[1], np.float32)
    likelihoods = topics[words]
    for _ in range(STEPS):
        mixtures, _ = _updated_mixtures(likelihoods, mixtures)
    return mixtures


def _updated_mixtures(likelihoods: Array, mixtures: Array) -> tuple[Array, Array]:
    """The next mixtures, and 1 / p(word | image) under the present ones."""
    ratios = 1 / (likelihoods @ mixtures[:, :, None])[:, :, 0]
    return mixtures * (ratios[:, None, :] @ likelihoods)[:, 0] / ratios.shape[1] + 1e-8, ratios


def _updated_topics(words: Array, ratios: Array, topics: Array, mixtures: Array) -> Array:
    starts = np.arange(0, words.size + 1, words.shape[1])
    by_word = csr_array((ratios.ravel(), words.ravel(), starts), shape=(len(words), len(topics))).T
    counts = topics * (by_word @ mixtures) + 0.01
    return counts / counts.sum(axis=0)
