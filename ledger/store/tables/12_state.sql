-- Derived from the events by ledger.curation.state, in the transaction that appends them.
-- Read it through the view `row_state`. For the same columns at an earlier event, call
-- `ledger.curation.state.state_at(db, event)`; `schema_at(db, event)` and `newest_event(db)` are beside it.

CREATE TABLE row_status (
    row_id VARCHAR NOT NULL,
    status VARCHAR NOT NULL,  -- candidate, promoted, removed, edge or superseded.
    anchor BOOLEAN NOT NULL,
    tranche INTEGER,  -- The one that promoted it.
    version BIGINT NOT NULL,  -- The last event on the row.
    supersedes VARCHAR,  -- The row that this one corrects, whose split it inherits.
    label_state BIGINT NOT NULL
);

-- Each distinct outcome once, under a hash of its content.
CREATE TABLE label_states (
    id BIGINT NOT NULL,
    -- Sorted keys, `head/label`, with rules and implications applied. A key in neither list is unknown.
    labels_yes VARCHAR[] NOT NULL,
    labels_no VARCHAR[] NOT NULL,
    origins MAP(VARCHAR, VARCHAR) NOT NULL,  -- By key: person, dataset, rule or model.
    -- The heads on which the row's labels contradict each other or a source. Empty for most rows.
    conflicts VARCHAR[] NOT NULL
);

-- One line for every row. Rows with the same `label_state` have the same labels.
CREATE VIEW row_state AS
SELECT s.row_id, s.status, s.anchor, s.tranche, s.version, l.labels_yes, l.labels_no, l.origins,
       l.conflicts, s.supersedes, s.label_state
FROM row_status s JOIN label_states l ON l.id = s.label_state;

-- One line for each row and known label.
CREATE VIEW row_labels AS
SELECT row_id, head, label, value, origin
FROM row_status JOIN (
    SELECT id, split_part(key, '/', 1) AS head, split_part(key, '/', 2) AS label,
           list_contains(labels_yes, key) AS value, origins[key] AS origin
    FROM (SELECT *, unnest(labels_yes || labels_no) AS key FROM label_states)
) ON id = label_state;
