"""Blocks, Merkle proofs, sealing and the chain spec. No clock, socket or disk."""
