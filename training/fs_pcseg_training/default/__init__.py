"""Training the default model: from nothing on generated scenes, or further on a data set."""
