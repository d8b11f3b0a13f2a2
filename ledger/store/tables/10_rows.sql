-- Rows and where they were seen. Both tables only grow.
-- No table here has a key or an index: DuckDB holds those in memory, and the writers keep ids unique.

CREATE TABLE format (version INTEGER NOT NULL);

-- The fields of ledger.rows.Row.
CREATE TABLE rows (
    id VARCHAR NOT NULL,
    seq BIGINT NOT NULL,  -- Import order, from 1.
    prompt VARCHAR NOT NULL,
    response VARCHAR,
    thought VARCHAR,
    thought_state VARCHAR NOT NULL,
    context VARCHAR,
    raw_response VARCHAR,
    raw_thought VARCHAR,
    thought_form VARCHAR,
    flags VARCHAR[] NOT NULL,
    -- What the text rules said at import, such as 'markdown,!thought_absent'; an undecided rule is left
    -- out. Stored, so that a better rule changes no old build.
    rules VARCHAR NOT NULL
);

-- One line for each (pool, row_id, source, line). A row can be in several pools, and in one pool several
-- times, so filter with `id IN (SELECT row_id FROM sightings ...)` instead of joining.
CREATE TABLE sightings (
    pool VARCHAR NOT NULL,
    row_id VARCHAR NOT NULL,
    source VARCHAR NOT NULL,
    line BIGINT,
    split VARCHAR,  -- train, val or test, where the source fixes it.
    meta JSON NOT NULL,
    seq BIGINT NOT NULL,  -- Import order, from 1.
    event BIGINT NOT NULL  -- The newest event once its import was done.
);
