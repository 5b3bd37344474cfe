"""The interactive explorer. Only the widget, page and server modules import Panel."""
