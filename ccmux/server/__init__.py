"""`ccmux serve`: routes, authentication and the delivery queue."""
