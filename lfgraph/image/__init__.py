"""Image operations shared by the readers, the nodes and the scores."""
