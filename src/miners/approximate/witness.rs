//! Reads a stored pattern and the disjoint occurrences that prove its support.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::options::{MAX_NODES, Options};
use crate::store::{Store, StoredResult};
use crate::{Error, Result};

/// The name under which runs of this miner are stored.
pub(super) const MINER_NAME: &str = "approx";

/// An edge as two indices into [`Witness::members`], the smaller first.
pub type EdgeEndpoints = (usize, usize);

/// A pattern, and the disjoint occurrences that prove its support.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Witness {
    /// The node names, sorted.
    pub members: Vec<String>,
    /// The label of each member, or an empty string. Several labels are joined by `;`.
    pub labels: Vec<String>,
    pub edges: Vec<EdgeEndpoints>,
    /// In ascending order of cost. The identity occurrence may be absent.
    pub occurrences: Vec<Occurrence>,
    /// In a run with `like`, the occurrences that share no node with the pattern, in ascending order of cost. They may
    /// overlap each other.
    pub look_alikes: Option<Vec<Occurrence>>,
    /// The upper bound on the support. The number of occurrences is the lower bound.
    pub support_max: u64,
    /// Whether the bounds lie on both sides of `min_support`.
    pub undecided: bool,
    /// `None` if maximality depends on an undecided pattern.
    pub maximal: Option<bool>,
    /// The labels and edges, if nodes were matched by label.
    pub shape: Option<String>,
    /// The observed and the expected number of all occurrences of the shape, if its p-value is theirs.
    pub occurrence_counts: Option<(u64, f64)>,
}

impl Witness {
    /// Returns the occurrences that reports show beside the pattern.
    pub(super) fn get_shown_occurrences(&self) -> &[Occurrence] {
        self.look_alikes.as_ref().unwrap_or(&self.occurrences)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Occurrence {
    /// The image of each member.
    pub nodes: Vec<String>,
    /// The penalty of each image.
    pub penalties: Vec<f64>,
    /// The sum of the penalties and the distance differences.
    pub cost: f64,
    /// The edges of the pattern that the occurrence lacks.
    pub missing: Vec<EdgeEndpoints>,
    /// The edges of the occurrence that the pattern lacks.
    pub extra: Vec<EdgeEndpoints>,
}

/// Counts over all occurrences of a witness, including those that were not read.
pub(super) struct WitnessCounts {
    pub support: usize,
    /// The number of occurrences that reports can show. The other counts are among those.
    pub shown_count: usize,
    /// The number of occurrences that share no node with the pattern.
    pub copy_count: usize,
    pub max_copy_cost: f64,
    pub max_cost: f64,
    /// Whether the pattern itself is one of the occurrences.
    pub has_identity: bool,
}

/// The keys of `lode_pattern.detail` that the views do not provide as columns.
#[derive(Deserialize)]
struct StoredDetail {
    members: Vec<u32>,
    edges: Vec<usize>,
    occurrences: Option<(u64, f64)>,
    look_alikes: Option<Vec<StoredOccurrence>>,
    #[serde(default)]
    witness: Vec<StoredOccurrence>,
}

/// The cost, the images, and the missing and extra edges.
#[derive(Deserialize)]
struct StoredOccurrence(f64, Vec<u32>, #[serde(default)] Vec<usize>, #[serde(default)] Vec<usize>);

/// Reads the witness of `pattern`. Returns [`Error::Unsupported`] for a result of another miner.
pub fn read_witness(store: &Store, pattern: &StoredResult) -> Result<Witness> {
    Ok(read_witness_prefix(store, pattern, usize::MAX)?.0)
}

/// As [`read_witness`], with only the first `max_occurrences` occurrences.
pub(super) fn read_witness_prefix(
    store: &Store,
    pattern: &StoredResult,
    max_occurrences: usize,
) -> Result<(Witness, WitnessCounts)> {
    if pattern.run.miner != MINER_NAME {
        return Err(Error::unsupported(&pattern.run.miner, "reading a witness"));
    }
    let (connection, graph_id) = (store.connection(), pattern.run.graph.id);
    let sql = "SELECT v.support_max, v.undecided, v.maximal, v.shape, p.detail,
                      (SELECT witness FROM lode_approx_shape WHERE run_id = p.run_id AND id = p.family)
               FROM lode_approx_patterns v JOIN lode_pattern p ON p.id = v.pattern_id WHERE v.pattern_id = ?";
    let (support_max, undecided, maximal, shape, detail, shape_witness): (_, _, _, _, String, Option<String>) =
        connection.prepare_cached(sql)?.query_one([pattern.id], |row| row.try_into())?;
    let StoredDetail {
        members: member_ids,
        edges,
        occurrences: occurrence_counts,
        look_alikes: stored_look_alikes,
        witness,
    } = serde_json::from_str(&detail)?;
    let stored_occurrences = shape_witness.map_or(Ok(witness), |json| serde_json::from_str(&json))?;
    let is_valid_edge = |edge: &usize| (edge / MAX_NODES).max(edge % MAX_NODES) < member_ids.len();
    let is_valid = |StoredOccurrence(_, images, missing, extra): &StoredOccurrence| {
        images.len() == member_ids.len() && missing.iter().chain(extra).all(is_valid_edge)
    };
    let has_valid_size = (1..=MAX_NODES).contains(&member_ids.len());
    let has_valid_occurrences = stored_occurrences.iter().chain(stored_look_alikes.iter().flatten()).all(is_valid);
    if !(has_valid_size && edges.iter().all(is_valid_edge) && has_valid_occurrences) {
        return Err(Error::invalid_data(format!("the stored witness of pattern {} is damaged", pattern.id)));
    }

    let mut select_node = connection.prepare_cached(
        "SELECT n.name, coalesce((
             SELECT group_concat(name, ';') FROM lode_label WHERE graph_id = ?1 AND id IN (
                 SELECT n.label UNION SELECT label FROM lode_secondary_label WHERE graph_id = ?1 AND node = ?2)), '')
         FROM lode_node n WHERE n.graph_id = ?1 AND n.id = ?2",
    )?;
    let mut read_node = |id: u32| select_node.query_one((graph_id, id), |row| <(String, String)>::try_from(row));
    let nodes: Vec<_> = member_ids.iter().map(|&id| read_node(id)).try_collect()?;
    // The stored position of each member in the order of the names.
    let order = (0..nodes.len()).sorted_by_key(|&position| &nodes[position]).collect_vec();
    let decode_edges = |edges: &[usize]| {
        let get_index = |position| order.iter().position(|&stored| stored == position).expect("the edge is valid");
        let endpoints = edges.iter().map(|edge| [edge / MAX_NODES, edge % MAX_NODES].map(get_index));
        endpoints.map(|[left, right]| (left.min(right), left.max(right))).sorted().collect_vec()
    };

    let mut select_penalty = connection.prepare_cached(
        "SELECT coalesce(max(penalty + 0.0), 0.0) FROM lode_similarity WHERE graph_id = ? AND node = ? AND other = ?",
    )?;
    let is_by_label = pattern.run.parse_options::<Options>()?.by_label;
    let mut read_occurrence = |StoredOccurrence(cost, images, missing, extra): &StoredOccurrence| -> Result<_> {
        store.task().check_cancelled()?;
        let (missing, extra) = (decode_edges(missing), decode_edges(extra));
        let mut occurrence = Occurrence { cost: *cost, missing, extra, ..Occurrence::default() };
        for (member, image) in order.iter().map(|&position| (member_ids[position], images[position])) {
            let pair = (graph_id, member.min(image), member.max(image));
            occurrence.nodes.push(read_node(image)?.0);
            occurrence.penalties.push(if is_by_label {
                0.0
            } else {
                select_penalty.query_one(pair, |row| row.get(0))?
            });
        }
        Ok(occurrence)
    };
    let mut read_prefix = |stored: &Vec<StoredOccurrence>| {
        stored.iter().take(max_occurrences).map(&mut read_occurrence).collect::<Result<Vec<_>>>()
    };
    let occurrences = read_prefix(&stored_occurrences)?;
    let look_alikes = stored_look_alikes.as_ref().map(read_prefix).transpose()?;

    let shown_occurrences = stored_look_alikes.as_ref().unwrap_or(&stored_occurrences);
    let copies = shown_occurrences.iter().filter(|stored| stored.1.iter().all(|image| !member_ids.contains(image)));
    let counts = WitnessCounts {
        support: stored_occurrences.len(),
        shown_count: shown_occurrences.len(),
        copy_count: copies.clone().count(),
        max_copy_cost: copies.map(|copy| copy.0).fold(0.0, f64::max),
        max_cost: shown_occurrences.last().map_or(0.0, |occurrence| occurrence.0),
        has_identity: shown_occurrences.iter().any(|stored| stored.1 == member_ids),
    };
    let (members, labels) = order.iter().map(|&position| nodes[position].clone()).unzip();
    let edges = decode_edges(&edges);
    Ok((
        Witness {
            members,
            labels,
            edges,
            occurrences,
            look_alikes,
            support_max,
            undecided,
            maximal,
            shape,
            occurrence_counts,
        },
        counts,
    ))
}
