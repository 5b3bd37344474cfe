"""Digests of values, code and libraries, and code that travels to workers."""
