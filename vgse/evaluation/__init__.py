"""Metrics, class splits, and the one protocol that `run` and `compare` share."""
