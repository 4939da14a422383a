-- The chain.

CREATE TABLE blocks (
    height INTEGER PRIMARY KEY,
    hash BLOB NOT NULL UNIQUE,
    total_entries INTEGER NOT NULL,
    header BLOB NOT NULL,
    submissions BLOB NOT NULL,
    erased BLOB NOT NULL,
    certificate BLOB NOT NULL
) STRICT;

-- A batch with no height is this node's own: signed, and not yet final.
CREATE TABLE batches (
    first INTEGER PRIMARY KEY,
    height INTEGER,
    slot INTEGER,
    leaf BLOB NOT NULL
) STRICT;
CREATE INDEX batches_by_block ON batches (height, slot);

-- An entry with no body is erased or owed. This node's entries past its last final batch are its outbox.
CREATE TABLE entries (
    position INTEGER PRIMARY KEY,
    commitment BLOB NOT NULL,
    folder INTEGER,
    body INTEGER
) STRICT;

CREATE TABLE fresh_filed (
    folder INTEGER NOT NULL, position INTEGER NOT NULL, PRIMARY KEY (folder, position)
) STRICT, WITHOUT ROWID;
CREATE TABLE settled_filed (
    folder INTEGER NOT NULL, position INTEGER NOT NULL, PRIMARY KEY (folder, position)
) STRICT, WITHOUT ROWID;
CREATE VIEW filed AS SELECT * FROM fresh_filed UNION ALL SELECT * FROM settled_filed;

-- Only ever appended to and overwritten in place. When SQLite moves a row between pages it can leave
-- a copy behind that secure_delete never clears; rows that never move have no copies.
CREATE TABLE bodies (id INTEGER PRIMARY KEY, bytes BLOB NOT NULL) STRICT;

CREATE TABLE owed (position INTEGER PRIMARY KEY) STRICT;

CREATE TABLE usage (
    member INTEGER PRIMARY KEY,
    day INTEGER NOT NULL,
    bytes INTEGER NOT NULL,
    gas INTEGER NOT NULL
) STRICT;
