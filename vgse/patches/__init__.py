"""From a picture to its regions and their features."""
