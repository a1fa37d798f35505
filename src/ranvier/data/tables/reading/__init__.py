"""From a file to a table of cells as the user has them."""

from ranvier.data.tables.reading.formats import ReadOptions, is_streamed, is_table_file, read_pieces, read_table

__all__ = ["ReadOptions", "is_streamed", "is_table_file", "read_pieces", "read_table"]
