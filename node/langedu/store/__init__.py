"""SQLite: the chain, the outbox, keys and the index of what this node may read."""
