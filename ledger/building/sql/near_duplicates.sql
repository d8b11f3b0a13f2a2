-- One round, repeated until `rivals` is empty. Only a row that nothing can displace drops others, so a
-- dropped row is always close to its own survivor, and a chain of small steps joins no unlike rows.

INSERT INTO dropped
SELECT loser, 'near_duplicate', max((similarity, winner))[2], max(similarity) FROM rivals
WHERE winner NOT IN (SELECT loser FROM rivals) GROUP BY loser;

DELETE FROM rivals WHERE winner IN (SELECT row_id FROM dropped) OR loser IN (SELECT row_id FROM dropped);
