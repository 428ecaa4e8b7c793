"""Leaked secrets, risky actions, redaction and posture."""
