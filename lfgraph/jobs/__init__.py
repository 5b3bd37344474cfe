"""What users run on their scenes."""
