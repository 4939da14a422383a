-- Learning tools, and what they keep here beside records.

CREATE TABLE tools (
    username TEXT PRIMARY KEY,
    digest BLOB NOT NULL,
    scopes TEXT NOT NULL,
    h5p INTEGER NOT NULL,
    added INTEGER NOT NULL
) STRICT;

-- Sealed bytes in pieces of one size. As with `bodies`, rows never move, so none leaves a copy.
CREATE TABLE cells (id INTEGER PRIMARY KEY, bytes BLOB NOT NULL) STRICT;
CREATE TABLE free_cells (id INTEGER PRIMARY KEY) STRICT;

-- Each BLOB below is a keyed hash, and each TEXT a list of cells.
CREATE TABLE documents (
    shelf BLOB NOT NULL,
    registration BLOB NOT NULL,
    name BLOB NOT NULL,
    folder INTEGER,
    updated INTEGER NOT NULL,
    label TEXT NOT NULL,
    content TEXT NOT NULL,
    UNIQUE (shelf, registration, name)
) STRICT;
CREATE INDEX documents_by_folder ON documents (folder) WHERE folder IS NOT NULL;

CREATE TABLE attachment_contents (digest BLOB PRIMARY KEY, content TEXT NOT NULL) STRICT;
CREATE TABLE attachments (
    record INTEGER NOT NULL,
    digest BLOB NOT NULL,
    PRIMARY KEY (record, digest)
) STRICT, WITHOUT ROWID;
CREATE INDEX attachments_by_digest ON attachments (digest);
