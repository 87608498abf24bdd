"""The fitted-model protocol, and one directory for each model type."""
