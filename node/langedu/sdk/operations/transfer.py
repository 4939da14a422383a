"""Taking records out: export and forwarding."""


class TransferOperations:
    pass
