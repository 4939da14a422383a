"""Runs plugins in worker processes, so that none can stop the node."""
