-- This node's own affairs.

CREATE TABLE settings (name TEXT PRIMARY KEY, value ANY NOT NULL) STRICT;

-- Guardians with no node of their own. Only their password opens `sealed`.
CREATE TABLE hosted_guardians (name INTEGER PRIMARY KEY, salt BLOB NOT NULL, sealed BLOB NOT NULL) STRICT;
