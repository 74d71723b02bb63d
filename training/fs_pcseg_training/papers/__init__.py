"""Training the published methods: the encoder on labelled blocks, then the whole network on episodes."""
