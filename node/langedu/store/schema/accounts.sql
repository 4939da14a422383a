-- The accounts, besides the member's own, whose transactions this node relays.

CREATE TABLE relayed_accounts (account BLOB NOT NULL UNIQUE) STRICT;
