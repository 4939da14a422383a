"""The `langedu` and `langedu-node` commands."""
