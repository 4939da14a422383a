-- Other Learning Record Stores. A removed one loses its login, and stays for erasure receipts.

CREATE TABLE forwards (
    url TEXT PRIMARY KEY,
    sealed_login BLOB,
    contacted INTEGER NOT NULL DEFAULT 0,
    -- Each own record up to this position has been taken or refused.
    position INTEGER NOT NULL DEFAULT 0,
    sent INTEGER NOT NULL DEFAULT 0,
    refused INTEGER NOT NULL DEFAULT 0,
    refused_position INTEGER,
    refused_status INTEGER
) STRICT;
