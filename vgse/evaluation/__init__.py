"""Metrics, validation folds, calibration and model comparison."""
