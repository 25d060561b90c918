-- The tables of schema 8. They have singular names and are private; the views, with plural names, are public.
-- Every statement must parse in SQLite 3.31, or an older client cannot read the user's own tables either.

CREATE TABLE lode_store (
    schema_version INTEGER NOT NULL,
    -- Ids are never reused, even after a drop.
    next_graph_id INTEGER NOT NULL,
    next_run_id INTEGER NOT NULL,
    next_result_id INTEGER NOT NULL
);
INSERT INTO lode_store VALUES (0, 1, 1, 1);

CREATE TABLE lode_graph (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    source TEXT NOT NULL,
    imported_at TEXT NOT NULL,
    nodes INTEGER NOT NULL,
    edges INTEGER NOT NULL,
    undirected_edges INTEGER NOT NULL,
    timed_edges INTEGER NOT NULL,
    node_labels INTEGER NOT NULL,
    edge_labels INTEGER NOT NULL,
    attributes INTEGER NOT NULL,
    similar_pairs INTEGER NOT NULL,
    times_are_dates INTEGER NOT NULL
);

-- Within a graph, labels and nodes are numbered from 0 in the order of their names. Label 0 is "none".
CREATE TABLE lode_label (
    graph_id INTEGER NOT NULL REFERENCES lode_graph ON DELETE CASCADE,
    id INTEGER NOT NULL,
    name TEXT,
    PRIMARY KEY (graph_id, id)
) WITHOUT ROWID;

CREATE TABLE lode_node (
    graph_id INTEGER NOT NULL REFERENCES lode_graph ON DELETE CASCADE,
    id INTEGER NOT NULL,
    name TEXT NOT NULL,
    label INTEGER NOT NULL,
    PRIMARY KEY (graph_id, id)
) WITHOUT ROWID;
CREATE INDEX lode_node_by_name ON lode_node (graph_id, name);

CREATE TABLE lode_edge (
    graph_id INTEGER NOT NULL REFERENCES lode_graph ON DELETE CASCADE,
    source INTEGER NOT NULL,
    -- The edge's index among those of its source.
    position INTEGER NOT NULL,
    target INTEGER NOT NULL,
    label INTEGER NOT NULL,
    directed INTEGER NOT NULL,
    time INTEGER,
    end_time INTEGER,
    PRIMARY KEY (graph_id, source, position)
) WITHOUT ROWID;

CREATE TABLE lode_attribute (
    graph_id INTEGER NOT NULL REFERENCES lode_graph ON DELETE CASCADE,
    id INTEGER NOT NULL,
    -- The column of a node table, or '' for a plain item.
    field TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (graph_id, id)
) WITHOUT ROWID;

CREATE TABLE lode_node_attribute (
    graph_id INTEGER NOT NULL REFERENCES lode_graph ON DELETE CASCADE,
    node INTEGER NOT NULL,
    -- A JSON array of lode_attribute ids, ascending.
    attributes TEXT NOT NULL,
    PRIMARY KEY (graph_id, node)
) WITHOUT ROWID;

CREATE TABLE lode_similarity (
    graph_id INTEGER NOT NULL REFERENCES lode_graph ON DELETE CASCADE,
    node INTEGER NOT NULL,
    other INTEGER NOT NULL,
    -- An exact decimal.
    penalty TEXT NOT NULL,
    PRIMARY KEY (graph_id, node, other)
) WITHOUT ROWID;

-- A graph whose edges are in a remote table. It has no rows in lode_edge, and in lode_node only the nodes that
-- its results name. The sizes in lode_graph are those of the whole graph.
CREATE TABLE lode_remote_graph (
    graph_id INTEGER PRIMARY KEY REFERENCES lode_graph ON DELETE CASCADE,
    -- The items of a WITH that give the remote engine the tables `edge` and `node`, by names.
    definitions TEXT NOT NULL,
    -- JSON: what the miner's rules need to know of the edges.
    summary TEXT NOT NULL
);

-- Patterns, rules and anomalies draw their ids from one sequence, and a file has one writer at a time. So a run's
-- results are the range first_id..last_id, and the primary keys find them without a further index.
CREATE TABLE lode_run (
    id INTEGER PRIMARY KEY,
    graph_id INTEGER NOT NULL REFERENCES lode_graph,
    -- The run whose patterns this run's rules refer to, if it is another one.
    parent_id INTEGER REFERENCES lode_run,
    miner TEXT NOT NULL,
    options TEXT NOT NULL,
    status TEXT NOT NULL CHECK (status IN ('running', 'complete', 'stopped', 'failed')),
    stop_reason TEXT,
    started_at TEXT NOT NULL,
    updated_at TEXT NOT NULL,
    seconds REAL NOT NULL DEFAULT 0,
    first_id INTEGER NOT NULL,
    last_id INTEGER NOT NULL,
    patterns INTEGER NOT NULL DEFAULT 0,
    rules INTEGER NOT NULL DEFAULT 0,
    anomalies INTEGER NOT NULL DEFAULT 0,
    -- JSON arrays: the notes of the summary, and the ids of its results.
    notes TEXT NOT NULL DEFAULT '[]',
    highlights TEXT NOT NULL DEFAULT '[]'
);

-- In the result tables, `family` and `detail` (JSON) belong to the miner, whose own views unpack them.
--
-- SQLite may compute a view's column for another miner's row before the view's conditions remove that row. So no
-- expression in a view may fail on any row: `detail` is always JSON or NULL, and a text in it is a JSON string.
CREATE TABLE lode_pattern (
    id INTEGER PRIMARY KEY,
    run_id INTEGER NOT NULL,
    pattern TEXT NOT NULL,
    nodes INTEGER,
    edges INTEGER,
    support INTEGER NOT NULL,
    family INTEGER,
    detail TEXT
);

CREATE TABLE lode_rule (
    id INTEGER PRIMARY KEY,
    run_id INTEGER NOT NULL,
    antecedent_id INTEGER,
    consequent_id INTEGER,
    -- A side's text is stored only where it differs from that of its pattern.
    antecedent TEXT,
    consequent TEXT,
    support INTEGER NOT NULL,
    antecedent_support INTEGER,
    confidence REAL NOT NULL,
    lift REAL,
    score REAL,
    family INTEGER,
    detail TEXT
);

CREATE TABLE lode_anomaly (
    id INTEGER PRIMARY KEY,
    run_id INTEGER NOT NULL,
    rule_id INTEGER NOT NULL,
    pattern TEXT NOT NULL,
    support INTEGER NOT NULL,
    outlierness REAL NOT NULL,
    detail TEXT
);

CREATE TABLE lode_statement (
    run_id INTEGER NOT NULL REFERENCES lode_run ON DELETE CASCADE,
    step INTEGER NOT NULL,
    purpose TEXT NOT NULL,
    sql TEXT NOT NULL,
    PRIMARY KEY (run_id, step)
);

CREATE TABLE lode_tree_template (
    run_id INTEGER NOT NULL REFERENCES lode_run ON DELETE CASCADE,
    -- Also the step of the statement that filled its frequency table.
    id INTEGER NOT NULL,
    template TEXT NOT NULL,
    -- JSON: the tree, the kind of each node, and the columns.
    structure TEXT NOT NULL,
    variables INTEGER NOT NULL,
    constants INTEGER NOT NULL,
    edge_labels INTEGER NOT NULL,
    -- The ids of its patterns. A stopped run may lack the last ones.
    first_id INTEGER NOT NULL,
    last_id INTEGER NOT NULL,
    PRIMARY KEY (run_id, id)
);

CREATE TABLE lode_closed_run (
    run_id INTEGER PRIMARY KEY REFERENCES lode_run ON DELETE CASCADE,
    -- Without loops, repeats and direction.
    edges INTEGER NOT NULL,
    lists_members INTEGER NOT NULL
);

-- The frequent items. They belong to the run, because it chooses where to cut numbers.
CREATE TABLE lode_closed_item (
    run_id INTEGER NOT NULL REFERENCES lode_run ON DELETE CASCADE,
    id INTEGER NOT NULL,
    name TEXT NOT NULL,
    field TEXT NOT NULL,
    -- The next tighter bound on the same side.
    implied_by INTEGER,
    support INTEGER NOT NULL,
    -- A JSON array of lode_node ids. It is long, so it comes last and the table keeps its rowid.
    nodes TEXT NOT NULL,
    PRIMARY KEY (run_id, id)
);

CREATE TABLE lode_closed_node (
    run_id INTEGER NOT NULL REFERENCES lode_run ON DELETE CASCADE,
    node INTEGER NOT NULL,
    -- The ids of its frequent items, each between commas, for instr().
    items TEXT NOT NULL,
    PRIMARY KEY (run_id, node)
) WITHOUT ROWID;

-- One dynamic graph of an import. Its steps are first_step up to first_step + steps - 1; step 0 is its initial graph.
CREATE TABLE lode_series (
    graph_id INTEGER NOT NULL REFERENCES lode_graph ON DELETE CASCADE,
    id INTEGER NOT NULL,
    name TEXT NOT NULL,
    first_step INTEGER NOT NULL,
    steps INTEGER NOT NULL,
    PRIMARY KEY (graph_id, id)
) WITHOUT ROWID;

CREATE TABLE lode_edge_name (
    graph_id INTEGER NOT NULL REFERENCES lode_graph ON DELETE CASCADE,
    id INTEGER NOT NULL,
    name TEXT NOT NULL,
    PRIMARY KEY (graph_id, id)
) WITHOUT ROWID;

CREATE TABLE lode_step (
    graph_id INTEGER NOT NULL REFERENCES lode_graph ON DELETE CASCADE,
    series INTEGER NOT NULL,
    step INTEGER NOT NULL,
    -- A JSON array of [node or source, old label, new label, edge, target, directed], with -1 for what is absent.
    changes TEXT NOT NULL,
    PRIMARY KEY (graph_id, series, step)
);

-- Where nodes are matched by label, patterns with the same labels and distances have the same occurrences. Their
-- witness is stored once, and lode_pattern.family refers to it.
CREATE TABLE lode_approx_shape (
    run_id INTEGER NOT NULL REFERENCES lode_run ON DELETE CASCADE,
    id INTEGER NOT NULL,
    shape TEXT NOT NULL,
    witness TEXT NOT NULL,
    PRIMARY KEY (run_id, id)
);

-- Rules are stored as they are found, and only the end of a run shows which are maximal.
CREATE TABLE lode_temporal_maximal (
    run_id INTEGER NOT NULL REFERENCES lode_run ON DELETE CASCADE,
    rule_id INTEGER NOT NULL,
    PRIMARY KEY (run_id, rule_id)
) WITHOUT ROWID;

-- What the latest `predict` for all nodes found with one run's rules in one graph.
CREATE TABLE lode_prediction (
    run_id INTEGER NOT NULL REFERENCES lode_run ON DELETE CASCADE,
    graph_id INTEGER NOT NULL REFERENCES lode_graph ON DELETE CASCADE,
    rank INTEGER NOT NULL,
    source INTEGER NOT NULL,
    label INTEGER NOT NULL,
    target INTEGER NOT NULL,
    score REAL NOT NULL,
    rules INTEGER NOT NULL,
    -- A JSON array: the ids of the best of those rules, best first.
    rule_ids TEXT NOT NULL,
    PRIMARY KEY (run_id, graph_id, rank)
) WITHOUT ROWID;
