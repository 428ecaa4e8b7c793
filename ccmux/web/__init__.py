"""`ccmux ui`: the read-only page."""
