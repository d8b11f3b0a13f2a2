-- What builds have decided about rows. A decision is made at a row's first build and never revised, and
-- the tables only grow: that keeps splits stable, and lets any old build be made again.

-- Each distinct prompt, without letter case, spacing and sentence punctuation, and its group.
CREATE TABLE wordings (
    key VARCHAR NOT NULL,  -- A hash of `text`. A group is named after the key of its first wording.
    text VARCHAR NOT NULL,
    group_id VARCHAR NOT NULL,
    strictness DOUBLE NOT NULL,  -- How similar a prompt must be to join it; higher within a template.
    near_groups VARCHAR[] NOT NULL,  -- Other groups that it resembles.
    bridge BOOLEAN NOT NULL  -- Some of those are in another split, so its rows go to edge.
);

CREATE TABLE group_splits (
    group_id VARCHAR NOT NULL,
    split VARCHAR NOT NULL  -- train, val or test.
);

CREATE TABLE placements (
    row_id VARCHAR NOT NULL,
    group_id VARCHAR NOT NULL,
    bridge BOOLEAN NOT NULL,
    fixed_split VARCHAR  -- What its source or the row that it corrects asked for, if anything.
);

-- Rows with one key are exact duplicates. A prompt-only schema leaves the answer out of the key.
CREATE TABLE text_keys (
    row_id VARCHAR NOT NULL,
    reads_response BOOLEAN NOT NULL,
    key VARCHAR NOT NULL
);

-- Pairs of text keys in one group, with the similarity of their least similar stream.
CREATE TABLE near_copies (
    first_key VARCHAR NOT NULL,
    second_key VARCHAR NOT NULL,
    similarity DOUBLE NOT NULL
);

-- Each distinct build. The manifest holds everything else that making it again needs.
CREATE TABLE builds (
    id VARCHAR NOT NULL,
    manifest JSON NOT NULL,
    schema_yaml VARCHAR NOT NULL
);

-- Each time that a build was asked for and the ledger had changed. The last line names the newest build.
CREATE TABLE build_requests (
    seq BIGINT NOT NULL,
    build_id VARCHAR NOT NULL,
    event BIGINT NOT NULL,
    candidates BIGINT NOT NULL,  -- Rows not promoted, which change no build.
    made_at TIMESTAMP NOT NULL  -- UTC.
);

-- Derived: a copy of the newest build's fates.parquet.
CREATE TABLE newest_fates (
    row_id VARCHAR NOT NULL,
    split VARCHAR,  -- train, val, edge or test; null if the row was left out.
    reason VARCHAR NOT NULL,  -- See ledger.building.folder.REASONS.
    group_id VARCHAR,
    other_row VARCHAR,  -- The duplicate kept instead, or the one whose labels conflict.
    similarity DOUBLE
);

CREATE VIEW newest_build_rows AS SELECT row_id, split FROM newest_fates WHERE split IS NOT NULL;
