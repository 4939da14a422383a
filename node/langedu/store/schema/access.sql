-- Who may read what: the Consent contract's answer for each folder.

CREATE TABLE folders (
    id INTEGER PRIMARY KEY,
    name BLOB NOT NULL UNIQUE,
    learner BLOB,
    generation INTEGER NOT NULL DEFAULT 0,
    erased INTEGER NOT NULL DEFAULT 0,
    readable INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX folders_by_learner ON folders (learner) WHERE learner IS NOT NULL;

-- Guardians have no member, and no expiry.
CREATE TABLE readers (folder INTEGER NOT NULL, key BLOB NOT NULL, member INTEGER, expiry INTEGER) STRICT;
CREATE INDEX readers_by_folder ON readers (folder);
CREATE INDEX readers_by_key ON readers (key);
CREATE INDEX readers_by_expiry ON readers (expiry) WHERE expiry IS NOT NULL;

-- Folders that may hold more to erase than the last block had room for.
CREATE TABLE unswept (folder BLOB PRIMARY KEY) STRICT, WITHOUT ROWID;

CREATE TABLE envelopes (
    position INTEGER PRIMARY KEY,
    folder INTEGER NOT NULL,
    generation INTEGER NOT NULL,
    recipient BLOB NOT NULL
) STRICT;
CREATE INDEX envelopes_by_folder ON envelopes (folder, generation);
