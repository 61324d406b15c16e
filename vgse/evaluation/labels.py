"""The metrics' keys, and the labels that tables print for them. This module imports nothing, so `status` can use it."""

METRIC_LABELS = {"zsl_top1": "T1", "unseen": "U", "seen": "S", "harmonic": "H", "ausuc": "AUSUC"}
CONTROL_LABELS = {"seen_top1": "among seen", "zsl_top1": "among unseen"}
