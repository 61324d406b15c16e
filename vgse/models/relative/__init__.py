"""Models of relative attributes: more than, and less than."""
