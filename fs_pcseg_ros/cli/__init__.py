"""The `fs-pcseg` command. Heavy imports are made inside the commands, so that `--help` is instant."""
