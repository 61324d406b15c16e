"""What is known about classes, and how it carries over from seen classes to unseen ones."""
