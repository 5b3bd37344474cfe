"""Graphs from words: names, files and settings."""
