"""`fs-pcseg view`: `session.py` is what it does, and `window.py` how it looks."""
