"""The commands' work on IDX and NumPy arrays, whose model is a plain network."""
