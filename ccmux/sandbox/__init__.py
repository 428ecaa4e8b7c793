"""bubblewrap, the API proxy and the private git dir."""
