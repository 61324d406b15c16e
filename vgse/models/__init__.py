"""Zero-shot models behind one interface."""
