"""Figures, HTML reports and the interactive explorer."""
