"""What is known about classes before any image is seen."""
