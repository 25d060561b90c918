//! Errors of link prediction, evaluation and splitting.

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PredictionError {
    #[error(
        "no rule of run {0} implies an edge, which requires one variable and a new edge from it to a constant; mine \
         with a lower `min_support` or `min_confidence`, or with `closing`"
    )]
    NoEdgeRules(i64),
    #[error("rule {0} implies no edge, which requires one variable and a new edge from it to a constant")]
    NotAnEdgeRule(i64),
    #[error("graph '{directed}' is directed and '{undirected}' is not; import both with the same `undirected` option")]
    DirectednessMismatch { directed: String, undirected: String },
    #[error(
        "graph '{graph}' already has every edge of '{test_graph}' that its rules could predict; mine a graph without \
         those edges, such as the training graph of `graphlode split`"
    )]
    NoTestEdges { graph: String, test_graph: String },
    #[error("graphs '{graph}' and '{test_graph}' do not have the same nodes and labels, so no edge can be predicted")]
    DisjointGraphs { graph: String, test_graph: String },
    #[error("holding out {test_edge_count} of {edge_count} edges leaves one of the two graphs empty")]
    EmptyPartition { test_edge_count: usize, edge_count: usize },
    #[error("graph '{0}' is dynamic; import the edges of a single step to split them")]
    DynamicGraph(String),
    #[error("'{0}' has only the held-out edges, and antecedents need the training edges; pass it as `held_out={0}`")]
    RecountOnTestGraph(String),
    #[error(
        "set `held_out` to the graph of edges to predict, or `graph` to a graph in which to recount the rules; \
         `graphlode split` creates a held-out graph"
    )]
    MissingTestGraph,
    #[error("the stored model of run {0} is invalid; mine the graph again")]
    InvalidModel(i64),
    #[error("graph '{0}' has edges without a time, which a forecast needs; import it with a time for each edge")]
    UntimedEdges(String),
    #[error("`label` needs a run that was mined with edge labels")]
    UnlabelledRun,
    #[error("`{option}` is only for {applies_to}")]
    InapplicableOption { option: &'static str, applies_to: &'static str },
}
