"""The commands for a model of characters."""
