"""VSD-GZSL: a conditional generator with visual and semantic disentanglers."""
