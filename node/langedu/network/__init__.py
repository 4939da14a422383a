"""Links between members over libp2p, the messages on them, and block sync."""
