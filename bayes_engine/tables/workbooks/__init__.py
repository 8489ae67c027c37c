"""One reader for each workbook format. Use them through `bayes_engine.tables.read_tables`."""
