"""The Python API. The package `vgse` exposes its names."""
