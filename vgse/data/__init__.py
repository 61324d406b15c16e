"""Data sets, images, class names and tables, read as people really have them."""
