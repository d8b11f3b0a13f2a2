-- A checkpoint's raw logits, in the order of its own labels. A row's id is a hash of its text, so no
-- relabel or rebuild outdates a score. Test rows are never stored here: their outputs are sealed.
CREATE TABLE scores (
    checkpoint VARCHAR NOT NULL,
    row_id VARCHAR NOT NULL,
    logits FLOAT[] NOT NULL,
    path VARCHAR NOT NULL  -- How they were computed, such as 'cpu-bf16'.
);

-- The loss of each val row on each head, for every audit that was run. Derived from scores and labels.
CREATE TABLE losses (
    checkpoint VARCHAR NOT NULL,
    build VARCHAR NOT NULL,
    row_id VARCHAR NOT NULL,
    head VARCHAR NOT NULL,
    loss DOUBLE NOT NULL
);

-- Each use of the sealed test split: 'evaluate' showed totals, 'export' showed rows.
CREATE TABLE test_looks (
    checkpoint VARCHAR NOT NULL,
    build VARCHAR NOT NULL,
    kind VARCHAR NOT NULL,
    made_at TIMESTAMP NOT NULL  -- UTC.
);
