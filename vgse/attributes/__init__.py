"""Attribute discovery: patch neighbours, the clustering head, and measures of its clusters."""
