"""Plain operations on pictures, which readers, nodes and scores share."""
