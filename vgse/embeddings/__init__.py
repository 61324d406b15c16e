"""Relations between classes, and the class embeddings that they predict."""
