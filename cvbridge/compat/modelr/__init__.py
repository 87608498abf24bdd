"""The splitters of modelr. `cvbridge.modelr` exports them."""
