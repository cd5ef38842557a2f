"""Any source as a table of named columns that remembers its row numbers."""
