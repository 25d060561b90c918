INSERT INTO lode_run (id, graph_id, parent_id, miner, options, status, started_at, updated_at, first_id, last_id, version)
SELECT next_run_id, ?1, ?2, ?3, ?4, 'running', datetime(), datetime(), next_result_id, next_result_id - 1, ?5
FROM lode_store
RETURNING id, first_id
