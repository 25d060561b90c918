WITH e AS ({edges})
SELECT min(source) FROM e WHERE source IN (SELECT target FROM e)
