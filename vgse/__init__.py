"""Discover visual attributes in images, and recognise classes that have no pictures."""

from vgse.errors import InputError

__all__ = ["InputError"]
