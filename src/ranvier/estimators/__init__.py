"""Estimators do one task each: encode the data, choose a network, train it, and decode its answers."""
