"""Wires the ledger, store, network and consensus into a running node."""
