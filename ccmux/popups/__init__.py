"""Textual screens, on one shared list-and-preview base."""
