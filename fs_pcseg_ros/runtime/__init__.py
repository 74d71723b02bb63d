"""This package manages the device, transfers, CUDA graphs, threads, the allocator, timing and atomic file writes."""
