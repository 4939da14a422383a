"""Proofs and transcripts."""


class ProofsOperations:
    pass
