"""Reading and writing table files as people save them."""

from suffice.data.files.read import read_table
from suffice.data.files.table import Bounds, Table
from suffice.data.files.write import write_table

__all__ = ["Bounds", "Table", "read_table", "write_table"]
