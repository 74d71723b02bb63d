"""What the rest runs on: the device, CUDA graphs, threads, the allocator, timing and atomic file writes."""
