"""Back ends run graphs. They know nodes and formulas, never layers."""
