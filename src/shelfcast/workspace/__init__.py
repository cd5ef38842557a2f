"""A folder that remembers: its runs, the order book, and what people decided. See `workspace.Workspace`."""
