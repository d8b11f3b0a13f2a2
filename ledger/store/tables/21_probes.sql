-- Fixed examples with expected labels. One line for each (row_id, suite).
CREATE TABLE probes (
    row_id VARCHAR NOT NULL,
    suite VARCHAR NOT NULL,
    context VARCHAR,
    prompt VARCHAR NOT NULL,
    response VARCHAR,
    thought VARCHAR,
    thought_state VARCHAR NOT NULL,
    labels_yes VARCHAR[] NOT NULL,
    labels_no VARCHAR[] NOT NULL,
    event BIGINT NOT NULL,  -- The newest event when it was added; labels renamed since are followed.
    active BOOLEAN NOT NULL
);
