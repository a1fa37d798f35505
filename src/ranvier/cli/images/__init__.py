"""The work of the commands on pictures, and on autoencoders."""
