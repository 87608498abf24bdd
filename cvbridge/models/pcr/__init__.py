"""Principal components regression."""
