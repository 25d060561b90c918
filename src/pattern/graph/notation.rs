//! Writes a graph as paths over named variables: `u:user -[retweet]-> a:user, a -[checkin]-> b:place`.

use smallvec::SmallVec;

use super::small_graph::SmallGraph;

/// Callbacks that format the elements of a pattern. Each appends to the text; a label callback may append nothing.
pub struct Notation<'a, L> {
    /// Appends the variable name for a vertex index.
    pub write_variable: &'a dyn Fn(&mut String, usize),
    pub write_vertex_label: &'a dyn Fn(&mut String, L),
    pub write_edge_label: &'a dyn Fn(&mut String, L),
}

/// Appends the variable name for `index`: `a`, `b`, …, `z`, `a1`, …. Skips `u`, which is reserved for the focus vertex.
pub fn write_variable(text: &mut String, index: usize) {
    const LETTERS: &[u8] = b"abcdefghijklmnopqrstvwxyz";
    text.push(LETTERS[index % LETTERS.len()].into());
    if index >= LETTERS.len() {
        text.push_str(itoa::Buffer::new().format(index / LETTERS.len()));
    }
}

pub fn format_variable(index: usize) -> String {
    let mut name = String::new();
    write_variable(&mut name, index);
    name
}

impl<L: Copy + Ord> SmallGraph<L> {
    /// Returns the index of each vertex in a breadth-first traversal from `root`. After [`Self::permute_vertices`] with
    /// this permutation, the variables appear in alphabetical order.
    pub fn get_bfs_permutation(&self, root: usize) -> Vec<usize> {
        let vertex_count = self.vertices.len();
        let mut order = Vec::with_capacity(vertex_count);
        let mut permutation = vec![usize::MAX; vertex_count];
        let mut enqueue = |order: &mut Vec<usize>, vertex: usize| {
            if permutation[vertex] == usize::MAX {
                permutation[vertex] = order.len();
                order.push(vertex);
            }
        };
        let mut queue_head = 0;
        for start in (root..vertex_count).chain(0..root) {
            enqueue(&mut order, start);
            while let Some(&vertex) = order.get(queue_head) {
                self.edges
                    .iter()
                    .filter_map(|edge| edge.get_opposite(vertex))
                    .for_each(|next| enqueue(&mut order, next));
                queue_head += 1;
            }
        }
        permutation
    }

    /// Appends the graph to `text` in vertex order, each vertex with its edges to higher vertices. A vertex's label is
    /// written at its first appearance.
    pub fn write_text(&self, text: &mut String, notation: &Notation<L>) {
        let start = text.len();
        let mut is_label_written: SmallVec<bool, 16> = std::iter::repeat_n(false, self.vertices.len()).collect();
        let mut write_vertex = |text: &mut String, vertex: usize| {
            (notation.write_variable)(text, vertex);
            if !std::mem::replace(&mut is_label_written[vertex], true) {
                write_enclosed(text, ":", "", |text| (notation.write_vertex_label)(text, self.vertices[vertex]));
            }
        };
        let write_separator = |text: &mut String| text.push_str(if text.len() > start { ", " } else { "" });
        for vertex in 0..self.vertices.len() {
            let mut edges: SmallVec<_, 16> =
                self.edges.iter().filter_map(|edge| Some((edge.get_opposite(vertex)?, edge))).collect();
            if edges.is_empty() {
                write_separator(text);
                write_vertex(text, vertex);
            }
            edges.sort_unstable();
            for (neighbour, edge) in edges.into_iter().filter(|&(neighbour, _)| neighbour > vertex) {
                write_separator(text);
                write_vertex(text, vertex);
                let is_outgoing = edge.directed.then_some(edge.source == vertex);
                write_arrow(text, is_outgoing, |text| (notation.write_edge_label)(text, edge.label));
                write_vertex(text, neighbour);
            }
        }
    }
}

/// Appends an edge with the spaces around it. `is_outgoing` is `None` if it is undirected.
pub fn write_arrow(text: &mut String, is_outgoing: Option<bool>, write_label: impl FnOnce(&mut String)) {
    text.push_str(if is_outgoing == Some(false) { " <" } else { " " });
    let has_label = write_enclosed(text, "-[", "]", write_label);
    text.push_str(match is_outgoing {
        Some(true) => "-> ",
        None if !has_label => "-- ",
        _ => "- ",
    });
}

/// Appends the output of `write` between `open` and `close`, or nothing if it is empty. Returns whether it was
/// non-empty.
fn write_enclosed(text: &mut String, open: &str, close: &str, write: impl FnOnce(&mut String)) -> bool {
    let start = text.len();
    text.push_str(open);
    write(text);
    let is_non_empty = text.len() > start + open.len();
    if is_non_empty {
        text.push_str(close)
    } else {
        text.truncate(start)
    }
    is_non_empty
}

#[cfg(test)]
mod tests {
    use super::super::small_graph::PatternEdge;
    use super::*;

    #[test]
    fn writes_all_edge_directions_and_isolated_vertices() {
        let edges = [(1, 0, true, "x"), (2, 1, true, ""), (0, 2, false, ""), (0, 2, false, "y")];
        let edges =
            edges.map(|(source, target, directed, label)| PatternEdge { source, target, directed, label }).to_vec();
        let graph = SmallGraph { vertices: vec!["A", "B", "", "D"], edges };
        let mut text = String::new();
        let label = |text: &mut String, label: &str| text.push_str(label);
        let notation =
            Notation { write_variable: &write_variable, write_vertex_label: &label, write_edge_label: &label };
        graph.permute_vertices(&graph.get_bfs_permutation(1)).write_text(&mut text, &notation);
        assert_eq!(text, "a:B -[x]-> b:A, a <- c, b -- c, b -[y]- c, d:D");
    }
}
