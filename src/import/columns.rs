//! Assigns a role to each column of an edge list, from the options, the header or the values.

use std::collections::HashSet;

use itertools::Itertools;

use super::column_profile::{ColumnProfile, ContentType};
use super::column_spec::Columns;
use super::endpoint_columns::{choose_endpoints, list_candidates};
use super::error::{Excerpt, ParseError};
use super::role::Role;
use super::table::{Row, Table};
use super::{exported, headers, values};

/// The number of columns that an error message lists.
const MAX_LISTED_COLUMNS: usize = 20;

/// The headers of the case and the activity in an event log that was converted from XES.
pub(super) const XES_ENDPOINTS: [&str; 2] = ["case:concept:name", "concept:name"];

/// The roles of the columns. A column may have several roles; one with none is an edge property.
pub(super) struct ColumnLayout {
    /// The column of each role that only one column can have.
    columns: [Option<usize>; Role::Property as usize],
    skipped: Vec<bool>,
    /// The roles that the `columns` option names.
    specified_roles: Vec<Role>,
}

impl ColumnLayout {
    fn new(width: usize) -> Self {
        Self { columns: Default::default(), skipped: vec![false; width], specified_roles: Vec::new() }
    }

    /// Assigns `roles` to the columns from the left, and skips the remaining columns.
    pub fn from_roles(roles: &[Role], width: usize) -> Self {
        let mut layout = Self { specified_roles: roles.to_vec(), ..Self::new(width) };
        let roles = roles.iter().copied().chain(std::iter::repeat(Role::Skip));
        (0..width).zip(roles).for_each(|(column, role)| layout.assign(role, column));
        layout
    }

    /// Does nothing if another column already has `role`.
    fn assign(&mut self, role: Role, column: usize) {
        match role {
            Role::Skip => self.skipped[column] = true,
            Role::Property => {}
            _ => _ = self.columns[role as usize].get_or_insert(column),
        }
    }

    fn is_assigned(&self, column: usize) -> bool {
        self.skipped[column] || self.columns.contains(&Some(column))
    }

    pub fn is_specified(&self, role: Role) -> bool {
        self.specified_roles.contains(&role)
    }

    pub fn get_column(&self, role: Role) -> Option<usize> {
        self.columns[role as usize]
    }

    /// Returns the source column and the target column.
    pub fn get_endpoint_columns(&self) -> [usize; 2] {
        Role::ENDPOINTS.map(|role| self.get_column(role).expect("the roles include both endpoints"))
    }

    /// Returns an empty string if no column has `role`.
    #[inline]
    pub fn get_cell<'a>(&self, row: &'a Row, role: Role) -> &'a str {
        self.get_column(role).map_or("", |column| row.get(column))
    }

    /// Returns the first role of `column`.
    pub fn get_role(&self, column: usize) -> Role {
        match self.columns.iter().position(|&assigned| assigned == Some(column)) {
            Some(index) => Role::ALL[index].0,
            None if self.skipped[column] => Role::Skip,
            None => Role::Property,
        }
    }
}

/// Returns a layout that has a `Source` and a `Target` column.
pub(super) fn assign_roles(table: &Table, specified: Option<&Columns>) -> Result<ColumnLayout, ParseError> {
    let width = table.width();
    let (mut layout, mut property_columns) = (ColumnLayout::new(width), Vec::new());
    match specified {
        Some(Columns::Positional(roles)) if roles.len() > width => {
            return Err(ParseError::TooManyRoles { role_count: roles.len(), actual: width });
        }
        Some(Columns::Positional(roles)) => return Ok(ColumnLayout::from_roles(roles, width)),
        Some(Columns::Named(selections)) => {
            for (role, name) in selections {
                let column = table.find_column(name)?;
                layout.assign(*role, column);
                layout.specified_roles.push(*role);
                property_columns.extend((*role == Role::Property).then_some(column));
            }
        }
        None => {}
    }
    if width < 2 {
        return Err(ParseError::MissingEndpoints(table.get_first_row_excerpt()));
    }
    let mut profiles = (0..width).map(|column| ColumnProfile::new(table, column)).collect_vec();
    if table.header().is_none() && specified.is_none() {
        return Ok(ColumnLayout::from_roles(&infer_roles_from_values(table, &profiles)?, width));
    }
    let is_marked = |column: &usize| exported::strip_property_prefix(profiles[*column].header).is_some();
    property_columns.extend((0..width).filter(is_marked));
    for column in property_columns {
        profiles[column].exclude_from_roles();
    }
    let find_header = |name| profiles.iter().position(|profile| profile.header == name);
    if let (None, [Some(case), Some(activity)]) = (specified, XES_ENDPOINTS.map(find_header)) {
        [(Role::Source, case), (Role::Target, activity), (Role::Label, activity)]
            .into_iter()
            .for_each(|(role, column)| layout.assign(role, column));
    }
    assign_endpoints(table, &mut profiles, &mut layout)?;
    // An attribute of the whole case, such as its end date, says nothing about one event.
    for (column, profile) in profiles.iter_mut().enumerate() {
        if profile.header.starts_with("case:") && !layout.is_assigned(column) {
            profile.exclude_from_roles();
        }
    }
    assign_other_roles(table, &profiles, &mut layout);
    Ok(layout)
}

fn assign_endpoints(
    table: &Table,
    profiles: &mut [ColumnProfile],
    layout: &mut ColumnLayout,
) -> Result<(), ParseError> {
    let chosen = match Role::ENDPOINTS.map(|role| layout.get_column(role)) {
        [Some(source), Some(target)] => Ok([source, target]),
        [None, None] => {
            // A column to which `columns` gives another role is not a candidate.
            for column in (0..profiles.len()).filter(|&column| layout.is_assigned(column)) {
                profiles[column].exclude_from_roles();
            }
            choose_endpoints(table, profiles)
        }
        [source, target] => {
            let missing = Some(if source.is_none() { Role::Source } else { Role::Target });
            let mut candidates = list_candidates(profiles);
            candidates.retain(|&column| !layout.is_assigned(column));
            let named =
                candidates.iter().copied().find(|&it| profiles[it].header_role.map(|(role, _)| role) == missing);
            let pair =
                named.or(candidates.first().copied()).map(|other| [source, target].map(|it| it.unwrap_or(other)));
            pair.filter(|_| named.is_some() || candidates.len() == 1).ok_or(pair)
        }
    };
    let columns = chosen.map_err(|guess| create_ambiguity_error(table, guess))?;
    Role::ENDPOINTS.into_iter().zip(columns).for_each(|(role, column)| layout.assign(role, column));
    Ok(())
}

/// Lists the columns with sample values, and formats `guess` as a value of the `columns` option.
fn create_ambiguity_error(table: &Table, guess: Option<[usize; 2]>) -> ParseError {
    let Some(guess) = guess else { return ParseError::MissingEndpoints(table.get_first_row_excerpt()) };
    let describe_column = |column| {
        let samples = table.iter_values(column).unique().take(2).map(Excerpt::from).join(", ");
        format!("{} ({samples})", table.get_column_name(column))
    };
    // A header that would need quoting in a shell is written as its column number.
    let format_column = |column: usize| {
        let header = table.header().map_or("", |names| &names[column]);
        let name = header.replace(' ', "_");
        let is_plain = name.chars().all(|character| character.is_alphanumeric() || "_-.:".contains(character));
        let is_usable = is_plain && !name.is_empty() && table.find_column(&name).is_ok_and(|found| found == column);
        if is_usable { name } else { (column + 1).to_string() }
    };
    ParseError::AmbiguousEndpoints {
        columns: (0..table.width().min(MAX_LISTED_COLUMNS)).map(describe_column).join(", "),
        suggestion: format!("source={},target={}", format_column(guess[0]), format_column(guess[1])),
    }
}

fn assign_other_roles(table: &Table, profiles: &[ColumnProfile], layout: &mut ColumnLayout) {
    let endpoints = layout.get_endpoint_columns().map(|column| &profiles[column]);
    let has_date = profiles.iter().any(|profile| profile.has_dates);
    let unassigned = (0..profiles.len()).filter(|&column| !layout.is_assigned(column)).collect_vec();
    let candidates = unassigned.iter().filter_map(|&column| {
        let profile = &profiles[column];
        let (role, rank) = infer_other_role(table, column, profile, endpoints, has_date)?;
        // Beside a column of dates, a numeric `time` is more likely a duration.
        let is_unlikely = profile.content_type == ContentType::Empty || role == Role::Time && !profile.has_dates;
        Some(((role == Role::EndTime, is_unlikely, profile.content_type == ContentType::Empty, rank), column, role))
    });
    for (_, column, role) in candidates.sorted_by_key(|candidate| candidate.0) {
        if role != Role::EndTime || layout.get_column(Role::Time).is_some() {
            layout.assign(role, column);
        }
    }
    let dates = unassigned.iter().filter(|&&column| profiles[column].has_dates);
    if let Ok(&column) = dates.filter(|&&column| !layout.is_assigned(column)).exactly_one()
        && headers::infer_interval_role(&profiles[column].words) != Some(Role::EndTime)
    {
        layout.assign(Role::Time, column);
    }
    if layout.get_column(Role::Time).is_none() {
        layout.columns[Role::Clock as usize] = None;
        layout.columns[Role::EndClock as usize] = None;
    }
}

/// Returns the role and rank of a column that is not an endpoint, or `None` for a property.
fn infer_other_role(
    table: &Table,
    column: usize,
    profile: &ColumnProfile,
    endpoints: [&ColumnProfile; 2],
    has_date: bool,
) -> Option<(Role, usize)> {
    const INFERRED_RANK: usize = 50;
    // `source_type` describes `source_id`, and `start_station_name` describes `start_station_id`.
    if let Some((suffix, prefix)) = profile.words.split_last().filter(|(_, prefix)| !prefix.is_empty())
        && let Some(side) = endpoints.iter().position(|endpoint| endpoint.words.starts_with(prefix))
        && prefix.iter().any(|word| headers::get_endpoint_side(word).is_some() || word == "start" || word == "end")
        && let Some(index) = ["type", "label", "name"].iter().position(|word| word == suffix)
    {
        return Some(([Role::TYPES, Role::LABELS, Role::NAMES][index][side], 0));
    }
    // Gephi stores the direction in a column named Type.
    let is_direction = |value: &str| ["directed", "undirected"].iter().any(|word| value.eq_ignore_ascii_case(word));
    let is_interval_bound = profile.has_dates || profile.is_numeric() && profile.words.len() == 1;
    match profile.header_role {
        _ if profile.is_row_index => Some((Role::Skip, 0)),
        Some((Role::Label, rank)) if table.are_all_values(column, is_direction) => Some((Role::Directed, rank)),
        Some((role @ (Role::Time | Role::EndTime), rank))
            if has_date && profile.content_type == ContentType::TimeOfDay =>
        {
            Some((if role == Role::Time { Role::Clock } else { Role::EndClock }, rank))
        }
        Some((Role::Time, _)) if profile.words == ["t"] && !is_interval_bound => None,
        Some((Role::Weight, 1..)) if !profile.is_numeric() => None,
        Some((Role::Label | Role::Time | Role::EndTime | Role::Directed | Role::Id | Role::Weight, _)) => {
            profile.header_role
        }
        _ if profile.words == ["p"] || profile.words == ["r"] => {
            (endpoints[1].words == ["o"] || endpoints[1].words == ["t"]).then_some((Role::Label, INFERRED_RANK))
        }
        _ if is_interval_bound => Some((headers::infer_interval_role(&profile.words)?, INFERRED_RANK)),
        _ => None,
    }
}

/// Without a header, a column gets a role only if its values exclude every other role.
fn infer_roles_from_values(table: &Table, profiles: &[ColumnProfile]) -> Result<Vec<Role>, ParseError> {
    const MAX_WEIGHT: f64 = 1e6;
    let is_constant = |column, constant| table.are_all_values(column, |value| value == constant);
    let is_text = |column: usize| profiles[column].content_type == ContentType::Text && !is_constant(column, ".");
    let is_arrow = |value: &str| value.len() > 1 && value.chars().all(|character| "<->".contains(character));
    let has_leading_number = profiles[0].is_numeric() && profiles.len() > 2 && is_text(1) && is_text(2);
    let mut roles = match &profiles[0] {
        profile if profile.content_type == ContentType::Date => vec![Role::Time],
        _ if !has_leading_number || table.have_common_value([0, 2]) => Vec::new(),
        profile if profile.has_dates && table.have_common_value([1, 2]) => vec![Role::Time],
        _ if table.is_increasing(0) && table.have_common_value([1, 2]) => vec![Role::Skip],
        _ => Vec::new(),
    };
    let first = roles.len();
    match profiles.len() - first {
        3.. if table.are_all_values(first + 1, is_arrow) => roles.extend([Role::Source, Role::Directed, Role::Target]),
        3.. if is_text(first + 2)
            || is_text(first + 1) && !is_text(first) && table.have_common_value([first, first + 2]) =>
        {
            roles.extend(infer_triple_roles(table, first)?);
        }
        2.. if profiles[first..first + 2].iter().all(ColumnProfile::can_be_endpoint) => roles.extend(Role::ENDPOINTS),
        _ => {
            let guess = list_candidates(profiles).into_iter().next_array().unwrap_or([0, 1]);
            return Err(create_ambiguity_error(table, Some(guess)));
        }
    }
    check_punctuation(table, &roles)?;
    for (column, profile) in profiles.iter().enumerate().skip(roles.len()) {
        let is_small = |value: &str| values::parse_number(value).is_some_and(|number| number.abs() < MAX_WEIGHT);
        let is_weight =
            table.are_all_values(column, is_small) && table.iter_values(column).any(|it| it.contains(['.', ',']));
        roles.push(match table.iter_values(column).next() {
            None => Role::Skip,
            Some(_) if is_constant(column, ".") => Role::Skip,
            Some(_) if profile.content_type == ContentType::Date && !roles.contains(&Role::EndTime) => {
                if roles.contains(&Role::Time) { Role::EndTime } else { Role::Time }
            }
            Some(_) if is_weight => Role::Weight,
            Some(example) => {
                let preceding_roles = roles.iter().map(|role| role.name()).join(",");
                return Err(ParseError::AmbiguousColumn {
                    column: column + 1,
                    example: example.into(),
                    preceding_roles,
                });
            }
        });
    }
    Ok(roles)
}

/// Rejects rows such as `(1, 2)`, `1: 2` and `a -> b;`, in which a node would appear both with and without punctuation.
fn check_punctuation(table: &Table, roles: &[Role]) -> Result<(), ParseError> {
    let [source, target] = Role::ENDPOINTS.map(|endpoint| roles.iter().position(|&role| role == endpoint).unwrap_or(0));
    let is_punctuated = |first, second, has_punctuation: fn(&str) -> bool| {
        table.are_all_values(first, has_punctuation) && !table.iter_values(second).any(has_punctuation)
    };
    let has_open_bracket = |name: &str| name.starts_with(['(', '[', '{']) && !name.contains([')', ']', '}']);
    let punctuation = if is_punctuated(source, target, has_open_bracket) {
        "bracket"
    } else if is_punctuated(source, target, |name| name.ends_with(':')) {
        "colon"
    } else if is_punctuated(target, source, |name| name.ends_with(';')) {
        "semicolon"
    } else {
        return Ok(());
    };
    Err(ParseError::Punctuation(punctuation, table.get_first_row_excerpt()))
}

/// The endpoints of a triple that starts at column `first` are the two columns that have a value in common.
fn infer_triple_roles(table: &Table, first: usize) -> Result<[Role; 3], ParseError> {
    use Role::{Label, Source, Target};
    let (roles, label_offset) =
        match [[0, 1], [0, 2], [1, 2]].map(|pair| table.have_common_value(pair.map(|offset| first + offset))) {
            [true, false, false] => ([Source, Target, Label], 2),
            [false, true, false] => ([Source, Label, Target], 1),
            [false, false, true] => ([Label, Source, Target], 0),
            _ => return Err(ParseError::AmbiguousColumnOrder(table.get_first_row_excerpt())),
        };
    // A few baskets of three items have one such pair of columns by chance.
    let labels = table.iter_values(first + label_offset).unique().collect_vec();
    let are_labels_frequent = labels.len() == 1 || labels.len() * 2 < table.sample().len();
    let [sources, targets] = [Source, Target].map(|role| {
        let offset = roles.iter().position(|&other| other == role).expect("a triple has both endpoints");
        table.iter_values(first + offset).collect::<HashSet<_>>()
    });
    let are_nodes_shared = sources.intersection(&targets).count() * 2 >= sources.union(&targets).count();
    if are_labels_frequent
        || are_nodes_shared
        || table.is_tab_separated
        || first > 0
        || labels.into_iter().all(is_relation_name)
    {
        Ok(roles)
    } else {
        Err(ParseError::AmbiguousColumnOrder(table.get_first_row_excerpt()))
    }
}

/// Whether `name` is written like `knows`, `part_of`, `worksAt` or `foaf:name`.
fn is_relation_name(name: &str) -> bool {
    let inflections = ["s", "ed", " of", " by", " in", " to", " at", " with"];
    name.len() == 1
        || name.contains(['_', ':', '/'])
        || name.chars().skip(1).any(char::is_uppercase)
        || inflections.iter().any(|suffix| name.ends_with(suffix))
}
