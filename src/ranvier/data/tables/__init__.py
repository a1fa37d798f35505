"""Tables: read from files or frames, and encoded as numbers."""
