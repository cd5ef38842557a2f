"""Files and frames in, panels out."""
