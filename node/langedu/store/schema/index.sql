-- The index of what this node can open. Every id, name and IRI below is a keyed hash.

-- An own record's sequence is its stored time in microseconds; a shared one's is minus its position.
CREATE TABLE records (
    sequence INTEGER PRIMARY KEY,
    position INTEGER NOT NULL UNIQUE,
    id INTEGER NOT NULL,
    folder INTEGER NOT NULL,
    timestamp INTEGER NOT NULL,
    verb INTEGER NOT NULL,
    resource INTEGER,
    score REAL,
    success INTEGER,
    completion INTEGER,
    target INTEGER,
    voids INTEGER NOT NULL,
    titled INTEGER NOT NULL,
    body INTEGER NOT NULL,
    -- The end of the body's authentication tag, so that no other body can stand in for it.
    tag BLOB NOT NULL
) STRICT;
CREATE INDEX records_by_target ON records (target) WHERE target IS NOT NULL;

-- Records that stay voided, although the statement that voided them is erased.
CREATE TABLE voided_ids (id INTEGER PRIMARY KEY) STRICT;

CREATE VIEW standing_records AS
SELECT * FROM records AS r
WHERE voids OR NOT EXISTS (SELECT 1 FROM records WHERE target = r.id AND voids)
AND NOT EXISTS (SELECT 1 FROM voided_ids WHERE id = r.id);

-- `store/postings.py` says why these come in two parts.
CREATE TABLE fresh_mentions (
    term INTEGER NOT NULL, start INTEGER NOT NULL, bits INTEGER NOT NULL, PRIMARY KEY (term, start)
) STRICT, WITHOUT ROWID;
CREATE TABLE settled_mentions (
    term INTEGER NOT NULL, start INTEGER NOT NULL, bits INTEGER NOT NULL, PRIMARY KEY (term, start)
) STRICT, WITHOUT ROWID;
CREATE VIEW mentions AS SELECT * FROM fresh_mentions UNION ALL SELECT * FROM settled_mentions;

CREATE TABLE fresh_record_ids (
    id INTEGER NOT NULL, sequence INTEGER NOT NULL, PRIMARY KEY (id, sequence)
) STRICT, WITHOUT ROWID;
CREATE TABLE settled_record_ids (
    id INTEGER NOT NULL, sequence INTEGER NOT NULL, PRIMARY KEY (id, sequence)
) STRICT, WITHOUT ROWID;
CREATE VIEW record_ids AS SELECT * FROM fresh_record_ids UNION ALL SELECT * FROM settled_record_ids;

CREATE TABLE erased_ids (id INTEGER PRIMARY KEY) STRICT;
CREATE TABLE unopenable (position INTEGER PRIMARY KEY) STRICT;

-- What is known of whom a folder is about. `store/learners.py` lists the kinds.
CREATE TABLE tags (
    kind INTEGER NOT NULL,
    tag INTEGER NOT NULL,
    folder INTEGER NOT NULL,
    PRIMARY KEY (kind, tag, folder)
) STRICT, WITHOUT ROWID;
CREATE INDEX tags_by_folder ON tags (folder);

CREATE TABLE nicknames (folder INTEGER PRIMARY KEY, sealed BLOB NOT NULL) STRICT;

-- Detached folders, each with this node's nickname for the learner, if it had one, for the notice.
CREATE TABLE detachments (folder INTEGER NOT NULL, learner BLOB NOT NULL, sealed BLOB) STRICT;
CREATE INDEX detachments_by_folder ON detachments (folder);
CREATE INDEX detachments_by_learner ON detachments (learner);

CREATE TABLE catalogue (position INTEGER PRIMARY KEY, key INTEGER NOT NULL) STRICT;
CREATE INDEX catalogue_by_key ON catalogue (key);
