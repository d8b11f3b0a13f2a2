-- Sets aside rows that their group rules out, then duplicates with conflicting labels and exact duplicates.

CREATE OR REPLACE TEMP TABLE sided AS
SELECT s.* EXCLUDE (reason), p.group_id, g.split, k.key, coalesce(s.reason, CASE
    WHEN bridge THEN 'joins_splits'
    WHEN fixed_split <> g.split THEN 'split_conflict'
    WHEN anchor AND g.split <> 'train' THEN 'anchor_held_out'
    WHEN g.split = 'train' AND p.group_id IN (SELECT unnest(probe_groups) FROM recipe)
        THEN if(anchor, 'anchor_held_out', 'probe_prompt')
END) AS reason
FROM screened s
-- A removed row may be placed by a later build, which must not show when this one is made again.
LEFT JOIN (
    FROM placements ANTI JOIN (FROM screened WHERE reason IN ('removed', 'superseded')) USING (row_id)
) p USING (row_id)
LEFT JOIN group_splits g USING (group_id)
LEFT JOIN (FROM text_keys WHERE reads_response = (SELECT reads_response FROM recipe)) k USING (row_id);

CREATE OR REPLACE TEMP TABLE near AS
WITH close AS (FROM near_copies WHERE similarity >= (SELECT duplicate_similarity FROM recipe))
SELECT first_key AS key, second_key AS other_key, similarity FROM close
UNION ALL SELECT second_key, first_key, similarity FROM close;

-- Only rows that have a copy go through the steps below.
CREATE OR REPLACE TEMP TABLE copied AS
SELECT row_id, key, anchor, label_state FROM sided
WHERE reason IS NULL AND key IN (
    SELECT key FROM near UNION SELECT key FROM sided WHERE reason IS NULL GROUP BY key HAVING count(*) > 1);

CREATE OR REPLACE TEMP TABLE dropped (row_id VARCHAR, reason VARCHAR, other_row VARCHAR, similarity DOUBLE);

INSERT INTO dropped
WITH versions AS (
    SELECT key, label_state, row_id, given_yes, given_no
    FROM (SELECT key, label_state, min(row_id) AS row_id FROM copied GROUP BY ALL)
    JOIN label_sets USING (label_state)
), clashes AS (
    SELECT a.key, a.label_state, max((similarity, b.row_id)) AS worst
    FROM versions a
    JOIN (FROM near UNION ALL SELECT DISTINCT key, key, 1.0 FROM copied) n USING (key)
    JOIN versions b ON b.key = n.other_key
    WHERE list_has_any(a.given_yes, b.given_no) OR list_has_any(a.given_no, b.given_yes)
    GROUP BY ALL
)
SELECT row_id, 'duplicate_conflict', worst[2], worst[1] FROM copied JOIN clashes USING (key, label_state)
WHERE NOT anchor;

-- Of several copies, the survivor is an anchor, else the one with the most labels known.
CREATE OR REPLACE TEMP TABLE ranked AS
SELECT *, first(row_id) OVER (PARTITION BY key ORDER BY rank) AS best FROM (
    SELECT row_id, key, anchor,
           row_number() OVER (ORDER BY anchor DESC, len(given_yes) + len(given_no) DESC, key, row_id) AS rank
    FROM copied JOIN label_sets USING (label_state) ANTI JOIN dropped USING (row_id)
);

INSERT INTO dropped SELECT row_id, 'exact_duplicate', best, 1.0 FROM ranked WHERE row_id <> best AND NOT anchor;

CREATE OR REPLACE TEMP TABLE rivals AS
SELECT a.row_id AS winner, b.row_id AS loser, similarity
FROM near JOIN ranked a USING (key) JOIN ranked b ON b.key = other_key
WHERE a.row_id = a.best AND b.row_id = b.best AND a.rank < b.rank AND NOT b.anchor;
