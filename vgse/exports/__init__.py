"""A run's class embeddings, in the formats that other people's code opens. One file writes each format."""
