"""Networks that were trained elsewhere: reading their weights, and making models of them."""
