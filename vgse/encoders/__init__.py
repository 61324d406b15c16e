"""Image and text networks, and the runtimes that run them."""
