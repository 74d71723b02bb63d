"""The process around a node: signals, logging, DDS profiles and RViz."""
