"""Table readers, and atomic file writers."""
