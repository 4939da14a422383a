"""Works a devnet while breaking it, and then holds it to what it acknowledged."""
