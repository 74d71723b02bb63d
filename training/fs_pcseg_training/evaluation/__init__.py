"""Evaluation under the protocols `paper`, `uniform` and `scene`."""
