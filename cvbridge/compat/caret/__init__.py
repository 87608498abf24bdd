"""The caret package: its splitters and `train`."""
