"""The ways in which a data set may be laid out on disk."""
