"""Filters and flows that several nodes use."""
