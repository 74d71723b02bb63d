"""From one cloud to its scores and objects. Nothing here keeps state between calls."""
