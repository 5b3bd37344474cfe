"""Making a graph from words: a built-in name or a user's file, and settings."""
