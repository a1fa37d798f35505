"""The parts of `Autoencoder`: the forms of its data, its networks, and the mixture that new codes come from."""
