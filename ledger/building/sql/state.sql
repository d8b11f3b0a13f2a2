-- The rows that someone has decided on, and what keeps a row out before its group is considered.

CREATE OR REPLACE TEMP TABLE decided AS
SELECT row_id, status, anchor, tranche, label_state FROM state WHERE status <> 'candidate';

-- `given_*` leave out what the schema's rules read from the text.
CREATE OR REPLACE TEMP TABLE label_sets AS
SELECT label_state, labels_yes, labels_no, len(conflicts) > 0 AS conflicted,
       [k FOR k IN labels_yes IF origins[k] <> 'rule' OR split_part(k, '/', 1) NOT IN ruled_heads] AS given_yes,
       [k FOR k IN labels_no IF origins[k] <> 'rule' OR split_part(k, '/', 1) NOT IN ruled_heads] AS given_no,
       md5(array_to_string(labels_yes, ' ') || '|' || array_to_string(labels_no, ' ')) AS digest
FROM state, recipe
WHERE row_id IN (SELECT min(row_id) FROM decided GROUP BY label_state);

CREATE OR REPLACE TEMP TABLE screened AS
SELECT d.* EXCLUDE (status), CASE
    WHEN status IN ('removed', 'superseded') THEN status
    WHEN row_id IN (SELECT unnest(probe_rows) FROM recipe) THEN 'probe'
    WHEN status = 'edge' THEN 'sent_to_edge'
    WHEN (SELECT reads_response FROM recipe) AND row_id IN (
        SELECT id FROM rows
        WHERE response IS NULL OR regexp_matches(response, '^[\s\pZ]*$') OR 'errored' IN flags
    ) THEN 'no_answer'
    WHEN conflicted THEN 'label_conflict'
    WHEN len(given_yes) + len(given_no) = 0 THEN 'unlabelled'
END AS reason
FROM decided d JOIN label_sets USING (label_state);
