//! The roles that a column of an edge list can have.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Role {
    Source,
    Target,
    Label,
    Time,
    /// The time of day, combined with a `Time` column that contains the date.
    Clock,
    EndTime,
    /// The time of day of the end, on the date of the `EndTime` column, or else on that of the `Time` column.
    EndClock,
    Directed,
    /// Edges with distinct ids are not merged as duplicates.
    Id,
    /// Part of the node's identity, and its label.
    SourceType,
    TargetType,
    SourceLabel,
    TargetLabel,
    /// The display name, which replaces the key.
    SourceName,
    TargetName,
    Weight,
    /// An edge property that is named by its header. Several columns may have this role or `Skip`.
    Property,
    Skip,
}

impl Role {
    pub(super) const ENDPOINTS: [Self; 2] = [Self::Source, Self::Target];
    pub(super) const TYPES: [Self; 2] = [Self::SourceType, Self::TargetType];
    pub(super) const LABELS: [Self; 2] = [Self::SourceLabel, Self::TargetLabel];
    pub(super) const NAMES: [Self; 2] = [Self::SourceName, Self::TargetName];
    pub(super) const ALL: [(Self, &str); 18] = [
        (Self::Source, "source"),
        (Self::Target, "target"),
        (Self::Label, "label"),
        (Self::Time, "time"),
        (Self::Clock, "clock"),
        (Self::EndTime, "end_time"),
        (Self::EndClock, "end_clock"),
        (Self::Directed, "directed"),
        (Self::Id, "id"),
        (Self::SourceType, "source_type"),
        (Self::TargetType, "target_type"),
        (Self::SourceLabel, "source_label"),
        (Self::TargetLabel, "target_label"),
        (Self::SourceName, "source_name"),
        (Self::TargetName, "target_name"),
        (Self::Weight, "weight"),
        (Self::Property, "property"),
        (Self::Skip, "skip"),
    ];

    /// The name of the role in the `columns` option.
    pub fn name(self) -> &'static str {
        Self::ALL[self as usize].1
    }

    /// The name of the role in an import report.
    pub(super) fn description(self) -> &'static str {
        if self == Self::Skip { "ignored" } else { self.name() }
    }
}
