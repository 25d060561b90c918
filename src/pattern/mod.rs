//! Small labelled graphs: their notation, canonical forms, matching, and the packing of disjoint occurrences.

pub mod general;
pub mod graph;
pub mod name;
pub mod packing;
pub mod simulation;
pub mod tree;
