"""What guardians and recorders do about a learner: claim, grant, revoke and erase."""
