"""Contract transactions on py-evm, and typed bindings of the system contracts."""
