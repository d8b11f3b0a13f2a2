-- Caps train by family, and gives every decided row its fate.

-- The exact copy of a row that was dropped in its turn names that row's survivor.
UPDATE dropped SET reason = 'near_duplicate', other_row = next.other_row, similarity = next.similarity
FROM dropped AS next
WHERE dropped.reason = 'exact_duplicate' AND next.row_id = dropped.other_row;

-- Anchors are not counted, so that adding one pushes no other row out.
CREATE OR REPLACE TEMP TABLE trainable AS
SELECT row_id, label_state FROM sided ANTI JOIN dropped USING (row_id)
WHERE reason IS NULL AND split = 'train' AND NOT anchor;

CREATE OR REPLACE TEMP TABLE families AS
SELECT label_state, label, own_cap
FROM (SELECT label_state, unnest(labels_yes) AS label FROM label_sets)
JOIN (SELECT unnest(capped_labels) AS label, unnest(own_caps) AS own_cap FROM recipe) USING (label);

-- The general cap moves in steps of 100, so that a small edit rarely shifts it.
CREATE OR REPLACE TEMP TABLE caps AS
WITH sizes AS (SELECT label, own_cap, count(*) AS size FROM trainable JOIN families USING (label_state) GROUP BY ALL)
SELECT label, size, coalesce(
    own_cap,
    if(cap_ratio IS NULL, size, greatest(cap_floor, ceil(cap_ratio * median(size) OVER () / 100) * 100))
)::BIGINT AS cap
FROM sizes, recipe;

-- A row stays if any of its families has room. Rows that a smaller family keeps anyway take the first
-- places in a large one, which brings the large one as near to its cap as it can get.
INSERT INTO dropped
WITH sheltered AS (
    SELECT label_state, min(size / cap) AS crowding FROM families JOIN caps USING (label) GROUP BY label_state
), places AS (
    SELECT row_id, cap, row_number() OVER (
        PARTITION BY label ORDER BY crowding > 1, md5((SELECT seed FROM recipe) || row_id)) AS place, crowding
    FROM trainable JOIN families USING (label_state) JOIN caps USING (label) JOIN sheltered USING (label_state)
    WHERE size > cap
)
SELECT row_id, 'over_cap', NULL, NULL FROM places WHERE crowding > 1 GROUP BY row_id HAVING bool_and(place > cap);

CREATE OR REPLACE TEMP TABLE fates AS
WITH reasoned AS (
    SELECT s.* EXCLUDE (reason, key), other_row, similarity,
           coalesce(s.reason, d.reason, if(anchor, 'anchor', 'kept')) AS reason
    FROM sided s LEFT JOIN dropped d USING (row_id)
), pooled AS (
    SELECT row_id, list_sort(list(pool)) AS pools
    FROM (SELECT DISTINCT row_id, pool FROM sightings WHERE seq <= (SELECT sighting FROM recipe)
          AND row_id IN (SELECT row_id FROM decided))
    GROUP BY row_id
)
SELECT row_id, CASE
    WHEN reason IN ('kept', 'anchor') THEN split
    WHEN reason IN ('sent_to_edge', 'no_answer', 'unlabelled', 'label_conflict', 'joins_splits',
                    'split_conflict', 'anchor_held_out', 'duplicate_conflict') THEN 'edge'
END AS split, reason, group_id, other_row, similarity, anchor, tranche, label_state, coalesce(pools, []) AS pools
FROM reasoned LEFT JOIN pooled USING (row_id);
