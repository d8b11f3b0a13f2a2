-- The truth: tranches of events. Nothing here is ever updated or deleted.

CREATE TABLE tranches (
    id INTEGER NOT NULL,  -- From 1.
    uid VARCHAR NOT NULL,  -- The same in every ledger that the tranche is merged into.
    -- import, promote, remove, edge, relabel, review, supersede, revert, undo, redo or schema.
    kind VARCHAR NOT NULL,
    who VARCHAR NOT NULL,
    made_at TIMESTAMP NOT NULL,  -- UTC.
    reason VARCHAR NOT NULL,
    target INTEGER,  -- The tranche that a revert, undo or redo acts on.
    first_event BIGINT NOT NULL,
    last_event BIGINT NOT NULL
);

-- What an event says about labels, by key (`head/label`) as the schema had it then. Most rows share a
-- few of these, so each is stored once, under a hash of its content.
CREATE TABLE labelings (
    id BIGINT NOT NULL,
    labels_yes VARCHAR[] NOT NULL,
    labels_no VARCHAR[] NOT NULL,
    labels_unknown VARCHAR[] NOT NULL,
    origin VARCHAR NOT NULL  -- person, dataset, rule or model.
);

-- Read it through the view `events`. The kinds:
--   import      the row enters the ledger, with the labels that came with it
--   label       a later source gives labels; they fill in unknown ones, and dispute those that differ
--   relabel     an edit of labels
--   promote, remove, edge
--   supersede   `link` is the row that takes this one's place
--   inherit     the row takes the place of `link`, and its labels
--   revert      switches the event `target` off;  restore  switches it on again
--   schema      the label schema changes (see `schemas`); the only kind without a row
CREATE TABLE event_log (
    id BIGINT NOT NULL,  -- From 1, without gaps.
    tranche INTEGER NOT NULL,
    row_id VARCHAR,
    kind VARCHAR NOT NULL,
    labeling BIGINT,
    anchor BOOLEAN,  -- On promote: pin, unpin, or null to leave as it is.
    link VARCHAR,
    target BIGINT
);

-- The label schema from each event on. The first has event 0.
CREATE TABLE schemas (
    event BIGINT NOT NULL,
    schema JSON NOT NULL,
    renames JSON NOT NULL  -- {old key: new key}. A new key that was already there makes it a merge.
);

CREATE VIEW events AS
SELECT e.id, e.tranche, e.row_id, e.kind, l.labels_yes, l.labels_no, l.labels_unknown, l.origin,
       e.anchor, e.link, e.target, t.who, t.made_at, t.reason
FROM event_log e JOIN tranches t ON t.id = e.tranche LEFT JOIN labelings l ON l.id = e.labeling;
