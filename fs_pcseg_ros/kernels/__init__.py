"""These are the optimised operators, for Triton and for oneDNN. Each matches a plain PyTorch function."""
