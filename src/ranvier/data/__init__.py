"""Reads data files, and prepares their rows for a network: splits, scales and targets."""
