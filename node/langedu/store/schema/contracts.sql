-- Contracts.

CREATE TABLE state_nodes (key BLOB NOT NULL UNIQUE, value BLOB NOT NULL) STRICT;

CREATE TABLE receipts (
    height INTEGER NOT NULL,
    slot INTEGER NOT NULL,
    hash BLOB NOT NULL UNIQUE,
    receipt BLOB NOT NULL,
    PRIMARY KEY (height, slot)
) STRICT;

CREATE TABLE notices (learner BLOB NOT NULL, guardian BLOB, height INTEGER NOT NULL, notice BLOB NOT NULL) STRICT;
CREATE INDEX notices_by_learner ON notices (learner);
CREATE INDEX notices_by_guardian ON notices (guardian) WHERE guardian IS NOT NULL;
