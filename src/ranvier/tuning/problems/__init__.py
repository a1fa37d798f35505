"""What a search needs to know about each kind of model."""
