"""What a strategy is: its recipe and identity, its networks, its score and its model."""
