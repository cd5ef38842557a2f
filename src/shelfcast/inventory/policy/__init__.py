"""One item at a time: its demand, service target, safety stock and net requirement."""
