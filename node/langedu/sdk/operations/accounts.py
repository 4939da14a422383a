"""The accounts whose transactions this node relays."""


class AccountsOperations:
    pass
