"""The field's classical attribute and compatibility models."""
