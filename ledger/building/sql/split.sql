-- Records the groups of `new_rows`, and chooses a split for every group that has none.

-- A correction asks for the split of the row that it corrects; otherwise a source may fix one.
INSERT INTO placements
WITH RECURSIVE lineage(row_id, ancestor) AS (
    SELECT row_id, row_id FROM new_rows
    UNION
    SELECT l.row_id, s.supersedes FROM lineage l JOIN state s ON s.row_id = l.ancestor
    WHERE s.supersedes IS NOT NULL
), wishes AS (
    SELECT l.row_id, split, 1 AS weight
    FROM lineage l JOIN placements p ON p.row_id = l.ancestor JOIN group_splits USING (group_id)
    UNION ALL
    SELECT l.row_id, split, 0 FROM lineage l JOIN sightings s ON s.row_id = l.ancestor
    WHERE split IN ('train', 'val', 'test')
), fixed AS (
    SELECT row_id, arg_max(split, weight * 3 + list_position(['train', 'val', 'test'], split)) AS split
    FROM wishes GROUP BY row_id
)
SELECT row_id, group_id, bridge, split FROM new_rows JOIN wordings USING (key) LEFT JOIN fixed USING (row_id);

CREATE OR REPLACE TEMP TABLE members AS
SELECT row_id, group_id, anchor, label_state, reason IS NULL AND NOT bridge AS usable
FROM screened JOIN placements USING (row_id)
WHERE reason IS NULL OR reason NOT IN ('removed', 'superseded', 'probe');

-- Groups that have no choice. Where sources disagree, the most guarded split wins.
INSERT INTO group_splits
SELECT group_id, arg_max(split, weight) FROM (
    SELECT group_id, fixed_split AS split, 2 + list_position(['train', 'val', 'test'], fixed_split) AS weight
    FROM placements WHERE fixed_split IS NOT NULL
    UNION ALL SELECT unnest(probe_groups), 'val', 2 FROM recipe
    UNION ALL SELECT group_id, 'train', 1 FROM members WHERE anchor
) ANTI JOIN group_splits USING (group_id)
GROUP BY group_id;

-- The others are stratified by their rarest label. Each stratum fills what it lacks in val, then in test,
-- in hash order; so a label that is short in val is the first to get new groups there.
INSERT INTO group_splits
WITH group_labels AS (
    SELECT DISTINCT group_id, label
    FROM (SELECT DISTINCT group_id, label_state FROM members WHERE usable)
    JOIN (SELECT label_state, unnest(labels_yes) AS label FROM label_sets) USING (label_state)
), sizes AS (
    SELECT group_id, count(*) FILTER (usable) AS usable, count(*) AS total FROM members GROUP BY group_id
), enough AS (
    -- Groups that a stratum needs to spare one each for val and test. A small data set can spare fewer.
    SELECT if(count(*) >= 100, 4, 10) AS least FROM sizes
), rarest AS (
    SELECT group_id, min((groups, label))[2] AS label
    FROM group_labels
    JOIN (SELECT label, count(*) AS groups FROM group_labels GROUP BY label) USING (label), enough
    WHERE groups >= least GROUP BY group_id
), labelled AS (
    SELECT group_id, split, if(usable > 0, usable, total) AS size,
           CASE WHEN usable = 0 THEN '(unusable)'
                WHEN count(*) OVER (PARTITION BY label) >= least THEN coalesce(label, '(rest)')
                ELSE '(rest)' END AS stratum
    FROM sizes LEFT JOIN rarest USING (group_id) LEFT JOIN group_splits USING (group_id), enough
), strata AS (
    SELECT stratum, count(*) >= least AS spares, val_share, test_share,
           greatest(val_share, test_share) * sum(size) AS room,
           coalesce(sum(size) FILTER (split = 'val'), 0) AS in_val,
           coalesce(sum(size) FILTER (split = 'test'), 0) AS in_test,
           greatest(val_share * sum(size) - in_val, 0) AS val_lack,
           greatest(test_share * sum(size) - in_test, 0) AS test_lack
    FROM labelled, recipe, enough GROUP BY stratum, least, val_share, test_share
), queue AS (
    -- A group too large for the held-out share waits at the back, where it blocks no smaller one.
    SELECT *, row_number() OVER turn AS place, sum(size) OVER turn - size / 2 AS middle
    FROM labelled JOIN strata USING (stratum) WHERE split IS NULL
    WINDOW turn AS (PARTITION BY stratum
                    ORDER BY if(size > room, size, 0), md5((SELECT seed FROM recipe) || group_id))
), val_taken AS (
    SELECT *, middle <= val_lack OR (spares AND val_share > 0 AND in_val = 0 AND place = 1) AS to_val FROM queue
), rest AS (
    SELECT *, sum(if(to_val, size, 0)) OVER whole AS val_rows, sum(to_val::INT) OVER whole AS val_groups
    FROM val_taken WINDOW whole AS (PARTITION BY stratum)
)
SELECT group_id, CASE
    WHEN to_val THEN 'val'
    WHEN middle - val_rows <= test_lack THEN 'test'
    WHEN spares AND test_share > 0 AND in_test = 0 AND place = val_groups + 1 THEN 'test'
    ELSE 'train'
END FROM rest;
