"""From scores to a calibrated classifier, fitted from arrays."""
