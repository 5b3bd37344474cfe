"""Digests of values, code and libraries, and pickling of users' code for workers."""
