"""One module for each file format. `io.files` and `io.writers` choose among them by suffix."""
