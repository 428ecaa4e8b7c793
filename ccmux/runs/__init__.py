"""Sessions that work unattended."""
