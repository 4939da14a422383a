-- A light node holds single entries of other members' batches, each with its Merkle path.
CREATE TABLE paths (position INTEGER PRIMARY KEY, path BLOB NOT NULL) STRICT;
