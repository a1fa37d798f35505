"""From a file to a table of cells as the user has them."""

from ranvier.data.tables.reading.formats import ReadOptions, is_table_file, read_table

__all__ = ["ReadOptions", "is_table_file", "read_table"]
