"""Reading and writing table files (CSV, TSV, xlsx). Nothing here needs Django."""

from bayes_engine.tables.readers import read_table, read_tables
from bayes_engine.tables.table import MAX_BYTES, Table, TableError
from bayes_engine.tables.writers import CSV_TYPE, XLSX_TYPE, Cell, write_csv, write_verbatim_csv, write_xlsx

__all__ = [
    "CSV_TYPE",
    "MAX_BYTES",
    "XLSX_TYPE",
    "Cell",
    "Table",
    "TableError",
    "read_table",
    "read_tables",
    "write_csv",
    "write_verbatim_csv",
    "write_xlsx",
]
