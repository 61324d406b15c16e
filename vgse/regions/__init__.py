"""Cutting a picture into regions, and the geometry of their masks."""
