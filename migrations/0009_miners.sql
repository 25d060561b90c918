-- Schema 9.

-- Closing rules are a miner of their own.
UPDATE lode_run SET miner = 'horn_rules', options = json_remove(options, '$.closing', '$.max_constants', '$.keep_padded')
WHERE miner = 'trees' AND json_extract(options, '$.closing');

-- Horn rules
-- Their `detail` had the three counts, the antecedent's edge labels and the head label. Edge directions and node
-- labels are derived from the antecedent's text: tokens that are separated by spaces outside quotes, each with at
-- most one label. The tokens alternate between nodes and arrows, except that parallel edges repeat `x1` as token 4.
UPDATE lode_rule SET detail = (
    WITH RECURSIVE
    token (number, text, rest) AS (
        SELECT 0, '', lode_rule.antecedent || ' '
        UNION ALL
        SELECT number + 1, substr(rest, 1, length.value - 1), substr(rest, length.value + 1)
        -- json_each names the offset of the token's closing quote, or 0, and then the token's length.
        FROM token,
             json_each(CASE WHEN instr(rest, '''') BETWEEN 1 AND instr(rest, ' ')
                            THEN instr(rest, '''') + instr(replace(substr(rest, instr(rest, '''') + 1), '''''', '..'), '''')
                            ELSE 0 END) quote,
             json_each(quote.value + instr(substr(rest, quote.value + 1), ' ')) length
        WHERE rest <> ''
    ),
    element (number, text, label) AS (
        SELECT number - (lode_rule.family = 2 AND number > 4), text, rtrim(substr(text, instr(text, ':') + 1), ',')
        FROM token WHERE number > 0 AND NOT (lode_rule.family = 2 AND number = 4)
    ),
    encoded (number, array_text) AS (
        SELECT 0, '[' || json_extract(lode_rule.detail, '$[0]') || ',' || json_extract(lode_rule.detail, '$[1]') || ','
                  || json_extract(lode_rule.detail, '$[2]') || ',' || json_extract(lode_rule.detail, '$[#-1]')
        UNION ALL
        SELECT e.number, array_text || ',' || CASE
            WHEN e.number % 2 = 0 THEN
                CASE WHEN e.text GLOB '*>' THEN 0 WHEN e.text GLOB '<*' THEN 1 ELSE 2 END
                || ',' || json_extract(lode_rule.detail, '$[' || (e.number / 2 + 2) || ']')
            WHEN instr(e.text, ':') = 0 THEN 0
            ELSE (SELECT l.id FROM lode_label l JOIN lode_run r ON r.graph_id = l.graph_id
                  WHERE r.id = lode_rule.run_id AND l.name = CASE
                      WHEN e.label GLOB '''*' THEN replace(substr(e.label, 2, length(e.label) - 2), '''''', '''')
                      ELSE e.label END)
        END
        FROM encoded JOIN element e ON e.number = encoded.number + 1
    )
    SELECT array_text || ']' FROM encoded ORDER BY number DESC LIMIT 1
)
WHERE id IN (SELECT u.id FROM lode_run r JOIN lode_rule u ON u.run_id = r.id AND u.id BETWEEN r.first_id AND r.last_id
             WHERE r.miner = 'horn_rules');

-- Predictions. `total` is the number of implied edges, of which the stored ones are the best. It is NULL in older rows.
ALTER TABLE lode_prediction ADD COLUMN total INTEGER;
-- A JSON array: for each of `rule_ids`, the node ids of one match of its antecedent. It is NULL in older rows.
ALTER TABLE lode_prediction ADD COLUMN paths TEXT;

-- The prediction model of a run. src/prediction/model/storage.rs describes the contents of these three tables.
CREATE TABLE lode_model (
    run_id INTEGER PRIMARY KEY REFERENCES lode_run ON DELETE CASCADE,
    parameters TEXT NOT NULL
);

CREATE TABLE lode_model_relation (
    run_id INTEGER NOT NULL REFERENCES lode_run ON DELETE CASCADE,
    relation INTEGER NOT NULL,
    paths TEXT NOT NULL,
    constants TEXT NOT NULL,
    offsets TEXT NOT NULL,
    PRIMARY KEY (run_id, relation)
);

CREATE TABLE lode_model_snapshot (
    run_id INTEGER NOT NULL REFERENCES lode_run ON DELETE CASCADE,
    first_node INTEGER NOT NULL,
    occurrences BLOB NOT NULL,
    PRIMARY KEY (run_id, first_node)
);

-- One evaluation on held-out edges.
CREATE TABLE lode_score (
    id INTEGER PRIMARY KEY,
    run_id INTEGER NOT NULL REFERENCES lode_run ON DELETE CASCADE,
    graph_id INTEGER NOT NULL REFERENCES lode_graph ON DELETE CASCADE,
    test_graph_id INTEGER NOT NULL REFERENCES lode_graph ON DELETE CASCADE,
    -- A JSON array: the names of the filter graphs.
    filters TEXT NOT NULL,
    test_edges INTEGER NOT NULL,
    -- A JSON array: for each measure, its name and its values for the rules and for the baseline.
    measures TEXT NOT NULL
);

CREATE TABLE lode_score_bin (
    score_id INTEGER NOT NULL REFERENCES lode_score ON DELETE CASCADE,
    min_score REAL NOT NULL,
    max_score REAL NOT NULL,
    predictions INTEGER NOT NULL,
    mean_score REAL NOT NULL,
    observed REAL NOT NULL,
    PRIMARY KEY (score_id, min_score)
) WITHOUT ROWID;

-- Statements. In older rows `sql` is the executed text, which may call a table function, and `way` is NULL.
ALTER TABLE lode_statement ADD COLUMN name TEXT;
ALTER TABLE lode_statement ADD COLUMN description TEXT;
ALTER TABLE lode_statement ADD COLUMN way TEXT;
ALTER TABLE lode_statement ADD COLUMN native_sql TEXT;
ALTER TABLE lode_statement ADD COLUMN estimated_rows INTEGER;
ALTER TABLE lode_statement ADD COLUMN actual_rows INTEGER;
UPDATE lode_statement
SET description = purpose, purpose = CASE WHEN purpose GLOB '[fap][0-9]*' THEN 'count' ELSE 'rules' END;
-- A standalone SELECT for the template's stored rows. In older rows it is NULL, and `id` is the step of its statement.
ALTER TABLE lode_tree_template ADD COLUMN sql TEXT;

-- Tree queries
ALTER TABLE lode_rule ADD COLUMN conditional_lift REAL;
UPDATE lode_run
SET options = json_set(options, '$.no_rules', json(iif(json_type(options, '$.min_confidence') = 'null', 'true', 'false')))
WHERE miner = 'trees';

-- The conditions of a run with `focus`. They belong to the run, because it chooses where to cut numbers.
CREATE TABLE lode_tree_condition (
    run_id INTEGER NOT NULL REFERENCES lode_run ON DELETE CASCADE,
    id INTEGER NOT NULL,
    condition TEXT NOT NULL,
    field TEXT,
    value TEXT NOT NULL,
    -- JSON: the path, the attribute or constant at its end, and the wording.
    structure TEXT NOT NULL,
    PRIMARY KEY (run_id, id)
);

-- Closed patterns
UPDATE lode_run SET options = json_set(
    json_remove(options, '$.mode', '$.rules'),
    '$.local', json(iif(json_extract(options, '$.mode') = 'local', 'true', 'false')),
    '$.communities', json_extract(options, '$.mode.communities'),
    '$.no_rules', json(iif(json_extract(options, '$.rules'), 'false', 'true')),
    '$.cuts', json((
        SELECT json_group_array(c.key || '=' || (SELECT group_concat(point.value, ',') FROM json_each(c.value) point))
        FROM json_each(options, '$.cuts') c)))
WHERE miner = 'closed';

-- Dynamic rules
UPDATE lode_run SET options = json_set(options, '$.confidence', 'steps') WHERE miner = 'dynamic';
UPDATE lode_run SET options = json_set(options, '$.no_rules', json('true'))
WHERE miner = 'dynamic' AND json_extract(options, '$.min_confidence') IS NULL;

-- Approximate patterns
UPDATE lode_run SET options = json_set(options, '$.allow_disconnected', json('true')) WHERE miner = 'approx';

-- Temporal rules

-- What an update after an append needs of a run, as JSON that belongs to the miner. It may be deleted.
CREATE TABLE lode_checkpoint (
    run_id INTEGER PRIMARY KEY REFERENCES lode_run ON DELETE CASCADE,
    state BLOB NOT NULL
);

-- Significance. The new columns are NULL in older rows.
ALTER TABLE lode_graph ADD COLUMN content_hash TEXT;
ALTER TABLE lode_run ADD COLUMN version TEXT;
ALTER TABLE lode_run ADD COLUMN alpha REAL;
-- NULL if no result of that kind was tested.
ALTER TABLE lode_run ADD COLUMN significant_patterns INTEGER;
ALTER TABLE lode_run ADD COLUMN significant_rules INTEGER;
-- JSON arrays: [similar results, remark, variant] for each highlight, and the ids of the patterns that describe the graph.
ALTER TABLE lode_run ADD COLUMN highlight_details TEXT NOT NULL DEFAULT '[]';
ALTER TABLE lode_run ADD COLUMN frequent_patterns TEXT NOT NULL DEFAULT '[]';
ALTER TABLE lode_pattern ADD COLUMN expected_support REAL;
ALTER TABLE lode_pattern ADD COLUMN p_value REAL;
ALTER TABLE lode_pattern ADD COLUMN adjusted_p_value REAL;
ALTER TABLE lode_rule ADD COLUMN expected_support REAL;
ALTER TABLE lode_rule ADD COLUMN p_value REAL;
ALTER TABLE lode_rule ADD COLUMN adjusted_p_value REAL;

CREATE TABLE lode_permutation_test (
    run_id INTEGER NOT NULL REFERENCES lode_run ON DELETE CASCADE,
    null_model TEXT NOT NULL,
    result_id INTEGER NOT NULL,
    permutations INTEGER NOT NULL,
    seed TEXT NOT NULL,
    observed INTEGER NOT NULL,
    null_mean REAL NOT NULL,
    null_sd REAL NOT NULL,
    p_value REAL NOT NULL,
    adjusted_p_value REAL,
    PRIMARY KEY (run_id, result_id, null_model)
) WITHOUT ROWID;

-- The name that an older version of a graph had before another graph took it. Schema 8 inferred it from a suffix @N,
-- in which N was at most the number of graphs ever stored.
ALTER TABLE lode_graph ADD COLUMN version_of TEXT;
UPDATE lode_graph SET version_of = (
    SELECT base.name FROM lode_graph base, lode_store
    WHERE substr(lode_graph.name, 1, length(base.name) + 1) = base.name || '@'
      AND substr(lode_graph.name, length(base.name) + 2) NOT GLOB '*[^0-9]*'
      AND substr(lode_graph.name, length(base.name) + 2) + 0 BETWEEN 1 AND next_graph_id - 1);

-- Import: exact times, edge properties and several labels per node.

-- The times of edges are multiplied by this power of ten.
ALTER TABLE lode_graph ADD COLUMN time_scale INTEGER NOT NULL DEFAULT 1;
-- Whether the graph is a selection from another, which is never the default graph.
ALTER TABLE lode_graph ADD COLUMN is_derived INTEGER NOT NULL DEFAULT 0;

-- The labels of a node other than the one in lode_node.
CREATE TABLE lode_secondary_label (
    graph_id INTEGER NOT NULL,
    node INTEGER NOT NULL,
    label INTEGER NOT NULL,
    PRIMARY KEY (graph_id, node, label)
) WITHOUT ROWID;

-- An edge has one row for each distinct set of properties with which it occurred in the input.
CREATE TABLE lode_edge_record (
    graph_id INTEGER NOT NULL,
    source INTEGER NOT NULL,
    position INTEGER NOT NULL,
    number INTEGER NOT NULL,
    -- A JSON object.
    properties TEXT NOT NULL,
    PRIMARY KEY (graph_id, source, position, number)
) WITHOUT ROWID;

-- Packed edges, and versions that share rows

-- The first of the versions that share rows, and the version that this one extends. Both may have been dropped.
ALTER TABLE lode_graph ADD COLUMN base_id INTEGER;
ALTER TABLE lode_graph ADD COLUMN appended_to INTEGER;
ALTER TABLE lode_graph ADD COLUMN has_open_intervals INTEGER NOT NULL DEFAULT 0;
ALTER TABLE lode_graph ADD COLUMN has_display_names INTEGER NOT NULL DEFAULT 0;
UPDATE lode_graph SET base_id = id;

-- The edges that one import added. A graph has the segments with its base_id, up to its own id.
CREATE TABLE lode_segment (
    id INTEGER PRIMARY KEY,
    base_id INTEGER NOT NULL,
    -- The number of edges in the earlier segments.
    first_edge INTEGER NOT NULL DEFAULT 0,
    has_records INTEGER NOT NULL DEFAULT 0,
    -- The other columns describe this segment together with the earlier ones.
    label_count INTEGER NOT NULL,
    attribute_count INTEGER NOT NULL DEFAULT 0,
    -- The greatest start time, and JSON arrays of the ids of the node labels and of the edge labels. Both are NULL in
    -- older rows.
    last_time INTEGER,
    used_labels TEXT
);
CREATE INDEX lode_segment_by_base ON lode_segment (base_id);

CREATE TABLE lode_edge_list (
    -- The id of the segment, as in lode_edge_record.
    graph_id INTEGER NOT NULL,
    source_name TEXT NOT NULL,
    -- The index of the first edge among those of its source in the segment.
    position INTEGER NOT NULL,
    source INTEGER NOT NULL,
    -- A JSON array: see src/store/edge_lists.rs.
    edges TEXT NOT NULL,
    PRIMARY KEY (graph_id, source_name, position)
) WITHOUT ROWID;

INSERT INTO lode_segment (id, base_id, label_count) SELECT graph_id, graph_id, count(*) FROM lode_label GROUP BY graph_id;
INSERT INTO lode_edge_list
SELECT graph_id, (SELECT name FROM lode_node WHERE graph_id = e.graph_id AND id = e.source), min(position), source,
       json_group_array(coalesce(code || '@' || time || coalesce('/' || end_time, ''), code) ORDER BY position)
FROM (SELECT e.*, (target * label_count + label) * 2 + directed AS code FROM lode_edge e JOIN lode_segment p ON p.id = graph_id) e
GROUP BY graph_id, source, position / 128;
DROP TABLE lode_edge;

-- Shared rows outlive the graph that added them, so these tables lose their foreign keys.
CREATE TEMP TABLE lode_copy AS SELECT * FROM lode_label;
DROP TABLE lode_label;
CREATE TABLE lode_label (
    graph_id INTEGER NOT NULL,
    id INTEGER NOT NULL,
    name TEXT,
    PRIMARY KEY (graph_id, id)
) WITHOUT ROWID;
INSERT INTO lode_label SELECT * FROM lode_copy;
DROP TABLE temp.lode_copy;

CREATE TEMP TABLE lode_copy AS SELECT * FROM lode_node;
DROP TABLE lode_node;
CREATE TABLE lode_node (
    graph_id INTEGER NOT NULL,
    id INTEGER NOT NULL,
    name TEXT NOT NULL,
    label INTEGER NOT NULL,
    PRIMARY KEY (graph_id, id)
) WITHOUT ROWID;
INSERT INTO lode_node SELECT * FROM lode_copy;
DROP TABLE temp.lode_copy;
CREATE UNIQUE INDEX lode_node_by_name ON lode_node (graph_id, name);

CREATE TEMP TABLE lode_copy AS SELECT * FROM lode_attribute;
DROP TABLE lode_attribute;
CREATE TABLE lode_attribute (
    graph_id INTEGER NOT NULL,
    id INTEGER NOT NULL,
    field TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (graph_id, id)
) WITHOUT ROWID;
INSERT INTO lode_attribute SELECT * FROM lode_copy;
DROP TABLE temp.lode_copy;

CREATE TEMP TABLE lode_copy AS SELECT * FROM lode_node_attribute;
DROP TABLE lode_node_attribute;
CREATE TABLE lode_node_attribute (
    graph_id INTEGER NOT NULL,
    node INTEGER NOT NULL,
    attributes TEXT NOT NULL,
    PRIMARY KEY (graph_id, node)
) WITHOUT ROWID;
INSERT INTO lode_node_attribute SELECT * FROM lode_copy;
DROP TABLE temp.lode_copy;

CREATE TEMP TABLE lode_copy AS SELECT * FROM lode_similarity;
DROP TABLE lode_similarity;
CREATE TABLE lode_similarity (
    graph_id INTEGER NOT NULL,
    node INTEGER NOT NULL,
    other INTEGER NOT NULL,
    penalty TEXT NOT NULL,
    PRIMARY KEY (graph_id, node, other)
) WITHOUT ROWID;
INSERT INTO lode_similarity SELECT * FROM lode_copy;
DROP TABLE temp.lode_copy;

CREATE INDEX lode_label_by_name ON lode_label (graph_id, name);

-- Relational databases

-- The TOML text that maps the tables at lode_graph.source to the graph.
ALTER TABLE lode_graph ADD COLUMN mapping TEXT;
-- The row that a node was made from. The key keeps its storage class, so that it can be joined to any key column.
ALTER TABLE lode_node ADD COLUMN source_table TEXT;
ALTER TABLE lode_node ADD COLUMN source_key;

-- The source rows with a dangling key, or with a copy that differs from `copied_column` of the referenced row.
CREATE TABLE lode_reference_error (
    graph_id INTEGER NOT NULL REFERENCES lode_graph ON DELETE CASCADE,
    id INTEGER NOT NULL,
    source_table TEXT NOT NULL,
    source_key,
    columns TEXT NOT NULL,
    referenced_table TEXT NOT NULL,
    copied_column TEXT,
    expected TEXT,
    found TEXT NOT NULL,
    PRIMARY KEY (graph_id, id)
) WITHOUT ROWID;

-- JSON: the options with which `explore` started the run. It is NULL for a run that the user started.
ALTER TABLE lode_run ADD COLUMN proposal TEXT;

-- The nodes that break a run's rules, from the latest `explore` or `exceptions`.
CREATE TABLE lode_exception (
    run_id INTEGER NOT NULL REFERENCES lode_run ON DELETE CASCADE,
    rank INTEGER NOT NULL,
    rule_id INTEGER NOT NULL,
    node INTEGER NOT NULL,
    expected TEXT NOT NULL,
    found TEXT,
    surprise REAL NOT NULL,
    PRIMARY KEY (run_id, rank)
) WITHOUT ROWID;

-- Keys and sentences. lode_key is defined in store/result_key.rs, and exists only while a migration runs.
ALTER TABLE lode_pattern ADD COLUMN result_key INTEGER;
ALTER TABLE lode_rule ADD COLUMN result_key INTEGER;
UPDATE lode_pattern SET result_key = lode_key(pattern, (
    SELECT (SELECT name FROM lode_node WHERE graph_id = r.graph_id AND id = json_extract(detail, '$[2][0]'))
    FROM lode_run r
    WHERE r.id = run_id AND r.miner = 'closed'
      AND (json_extract(r.options, '$.local') OR json_extract(r.options, '$.communities'))));
UPDATE lode_rule SET result_key = lode_key(
    coalesce(antecedent, (SELECT result_key FROM lode_pattern WHERE id = antecedent_id)),
    coalesce(consequent, (SELECT result_key FROM lode_pattern WHERE id = consequent_id)),
    iif(substr(detail, 1, 1) = '"', json_extract(detail, '$'), NULL));

CREATE TABLE lode_description (
    run_id INTEGER NOT NULL REFERENCES lode_run ON DELETE CASCADE,
    result_id INTEGER NOT NULL,
    sentence TEXT NOT NULL,
    -- A JSON array of [side, condition, field, value], for a rule whose conditions no view can derive.
    conditions TEXT,
    PRIMARY KEY (run_id, result_id)
) WITHOUT ROWID;

-- Refresh. src/store/sources.rs and src/store/requests.rs describe these columns.
CREATE TABLE lode_source (
    graph_id INTEGER PRIMARY KEY REFERENCES lode_graph ON DELETE CASCADE,
    specification TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    lineage_id INTEGER NOT NULL
);

CREATE TABLE lode_derivation (
    graph_id INTEGER PRIMARY KEY REFERENCES lode_graph ON DELETE CASCADE,
    root_id INTEGER NOT NULL,
    root_name TEXT NOT NULL,
    steps TEXT NOT NULL
);

ALTER TABLE lode_run ADD COLUMN request TEXT;
ALTER TABLE lode_run ADD COLUMN previous_id INTEGER;
ALTER TABLE lode_run ADD COLUMN is_superseded INTEGER NOT NULL DEFAULT 0;

-- The latest `diff` of two runs.
CREATE TABLE lode_comparison (
    id INTEGER PRIMARY KEY,
    run_a INTEGER NOT NULL REFERENCES lode_run ON DELETE CASCADE,
    run_b INTEGER NOT NULL REFERENCES lode_run ON DELETE CASCADE,
    alpha REAL NOT NULL,
    compared INTEGER NOT NULL,
    significant INTEGER NOT NULL,
    -- A JSON array.
    notes TEXT NOT NULL,
    UNIQUE (run_a, run_b)
);

CREATE TABLE lode_difference (
    comparison_id INTEGER NOT NULL REFERENCES lode_comparison ON DELETE CASCADE,
    -- The lines of the summary come first, then the other significant rows by score, then the rest by p-value.
    position INTEGER NOT NULL,
    rank INTEGER,
    similar_results INTEGER,
    kind TEXT NOT NULL,
    result_key INTEGER NOT NULL,
    result_a INTEGER,
    result_b INTEGER,
    change TEXT NOT NULL,
    support_a INTEGER NOT NULL,
    total_a INTEGER NOT NULL,
    support_b INTEGER NOT NULL,
    total_b INTEGER NOT NULL,
    p_value REAL NOT NULL,
    adjusted_p_value REAL NOT NULL,
    score REAL NOT NULL,
    -- The result's own sentence, and the one on how it changed.
    sentence TEXT,
    measures TEXT,
    PRIMARY KEY (comparison_id, position)
) WITHOUT ROWID;
