"""Learning records: the xAPI model and its rules, the catalogue, and readers of users' files."""
