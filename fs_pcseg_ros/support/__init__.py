"""Examples: how their points are selected, and where they are kept."""
