"""The models that `train` can tune, each a `Method`."""
