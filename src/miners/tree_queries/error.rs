//! The errors of the tree query miner.

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TreeQueryError {
    #[error("`mention` requires `max_constants` to be at least 1")]
    MentionWithoutConstants,
    #[error("run {run_id} belongs to the {miner} miner; select a run of the trees miner with `run`")]
    WrongMiner { run_id: i64, miner: String },
    #[error("run {0} did not finish; mine again, or select another with `run`")]
    UnfinishedRun(i64),
    #[error(
        "run {0} stored only the queries that mention a node, which excludes most antecedents; mine again with \
         `min_confidence`, or pass `lhs`"
    )]
    AntecedentsNotStored(i64),
    #[error("run {run_id} has no template {template_id}; lode_tree_templates lists those that it has")]
    UnknownTemplate { run_id: i64, template_id: i64 },
    #[error("`with_attributes` requires `labels=edges` or `labels=both`")]
    AttributesWithoutEdgeLabels,
    #[error("`with_attributes` requires attributes, and the graph has none; import them with `nodes` or `attributes`")]
    NoAttributes,
    #[error("the count is too large for 64 bits")]
    CountOverflow,
    #[error("`{0}` cannot be used with `support=graphs`")]
    ConflictsWithGraphSupport(&'static str),
}
