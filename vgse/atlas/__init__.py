"""The attribute atlas and the plots."""
