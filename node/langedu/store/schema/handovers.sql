-- The blocks after which other validators, or other keys, vote. A proof carries each one.

CREATE TABLE handovers (height INTEGER PRIMARY KEY) STRICT;
