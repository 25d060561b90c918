//! The property keys that GraphML and GEXF declare, and the property values of the open node and edge elements.

use std::collections::{HashMap, HashSet};

use super::property_graph::Properties;
use crate::import::error::ParseError;
use crate::import::input::Input;
use crate::import::limits;

/// Memory overhead of one value, excluding its text.
const BYTES_PER_VALUE: usize = 32;

pub(super) struct PropertySchema {
    /// Property names by key id, for nodes and for edges.
    names: [HashMap<String, String>; 2],
    defaults: [Properties; 2],
    /// Indexed by element depth, because nodes may be nested.
    values: Vec<Properties>,
    /// Total size of the applied defaults. They are copied to every element, so they need a limit.
    default_bytes: u64,
    limit: u64,
}

fn get_class_index(element: &str) -> usize {
    usize::from(element == "edge")
}

impl PropertySchema {
    pub fn new(input: &Input) -> Self {
        let (names, defaults) = Default::default();
        let limit = limits::get_max_expanded_bytes(input.text.len());
        Self { names, defaults, values: vec![Vec::new(); limits::MAX_NESTING_DEPTH], default_bytes: 0, limit }
    }

    /// `element` is `node` or `edge`.
    pub fn declare_key(&mut self, element: &str, id: &str, name: &str, default: Option<&str>) {
        self.names[get_class_index(element)].insert(id.to_owned(), name.to_owned());
        self.defaults[get_class_index(element)].extend(default.map(|value| (name.to_owned(), value.to_owned())));
    }

    /// Stores a value for the element at `depth`. The `id` of an undeclared key is used as its name.
    pub fn set_value(&mut self, element: &str, depth: usize, id: &str, value: &str) {
        let name = self.names[get_class_index(element)].get(id).map_or(id, String::as_str);
        self.values[depth].push((name.to_owned(), value.to_owned()));
    }

    pub fn has_value(&self, depth: usize, name: &str) -> bool {
        self.values[depth].iter().rev().take(16).any(|property| property.0 == name)
    }

    /// Removes and returns the values of the element at `depth`, with defaults for the missing keys.
    pub fn take_values(&mut self, element: &str, depth: usize) -> Result<Properties, ParseError> {
        let mut values = std::mem::take(&mut self.values[depth]);
        let defaults = &self.defaults[get_class_index(element)];
        if !defaults.is_empty() {
            let bytes = defaults.iter().map(|(name, value)| name.len() + value.len() + BYTES_PER_VALUE);
            self.default_bytes += bytes.sum::<usize>() as u64;
            let explicit_names: HashSet<String> = values.iter().map(|(name, _)| name.clone()).collect();
            values.extend(defaults.iter().filter(|(name, _)| !explicit_names.contains(name)).cloned());
        }
        if self.default_bytes > self.limit { Err(ParseError::DefaultValueLimit(self.limit)) } else { Ok(values) }
    }
}
