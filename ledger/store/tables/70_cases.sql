-- Seams under work. Both tables only grow.

-- The frozen audit. Its rows and labels are those of the build's val split, which never changes.
CREATE TABLE cases (
    id INTEGER NOT NULL,  -- From 1.
    head VARCHAR NOT NULL,
    source VARCHAR NOT NULL,  -- A label as it was named at `event`, or '(none)'. So is `target`.
    target VARCHAR NOT NULL,
    checkpoint VARCHAR NOT NULL,
    build VARCHAR NOT NULL,
    decoder JSON,  -- Null for an audit of the raw heads.
    misses VARCHAR[] NOT NULL,  -- The rows on the seam, by falling loss.
    loss DOUBLE NOT NULL,
    event BIGINT NOT NULL,  -- The newest event when it was opened.
    who VARCHAR NOT NULL,
    made_at TIMESTAMP NOT NULL  -- UTC.
);

CREATE TABLE case_entries (
    case_id INTEGER NOT NULL,
    seq BIGINT NOT NULL,
    kind VARCHAR NOT NULL,  -- note, evidence, diagnosis, tranche or status.
    text VARCHAR NOT NULL,
    data JSON NOT NULL,
    who VARCHAR NOT NULL,
    made_at TIMESTAMP NOT NULL  -- UTC.
);
