"""The splitters of rsample. `cvbridge.rsample` exports them."""
