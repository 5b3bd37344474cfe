"""Whole light fields: refocusing them, and rendering some with known answers."""
