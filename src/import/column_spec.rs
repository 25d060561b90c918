//! The value of the `columns` option.

use std::fmt;
use std::str::FromStr;

use itertools::Itertools;

use super::headers;
use super::role::Role;

#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Columns {
    /// `target,source,skip,time`: one role per column, from the left. Further columns are skipped.
    Positional(Vec<Role>),
    /// `source=buyer,time=3`: columns by header or number. The other columns get their roles from their headers.
    Named(Vec<(Role, String)>),
}

crate::serde_as_text!(Columns);

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ColumnsError {
    #[error(
        "'{0}' is not a role; list roles in the order of the columns (source,target,time) or name columns \
         (source=buyer,target=seller). The roles are: {roles}", roles = Role::ALL.iter().map(|role| role.1).join(", ")
    )]
    UnknownRole(String),
    #[error("either every role names its column with '=', or none does")]
    MixedSyntax,
    #[error("two columns cannot both be the {0}")]
    DuplicateRole(&'static str),
    #[error("both source and target are needed")]
    MissingEndpoints,
}

fn parse_role(text: &str) -> Result<Role, ColumnsError> {
    match headers::normalize_name(text).as_str() {
        "" | "ignore" => Ok(Role::Skip),
        key => (Role::ALL.iter().find(|(_, name)| headers::normalize_name(name) == key).map(|&(role, _)| role))
            .or(headers::infer_role(text).map(|(role, _)| role))
            .ok_or_else(|| ColumnsError::UnknownRole(text.to_owned())),
    }
}

impl FromStr for Columns {
    type Err = ColumnsError;

    fn from_str(text: &str) -> Result<Self, ColumnsError> {
        let items: Vec<_> = text.split(',').map(|item| item.split_once('=').ok_or(item)).collect();
        let roles: Vec<Role> =
            items.iter().map(|item| parse_role(item.map_or_else(|role| role, |pair| pair.0))).try_collect()?;
        let unique_roles = roles.iter().filter(|role| !matches!(role, Role::Skip | Role::Property | Role::Weight));
        if let Some(duplicate) = unique_roles.map(|role| role.name()).duplicates().next() {
            return Err(ColumnsError::DuplicateRole(duplicate));
        }
        let names: Vec<String> = items.iter().flatten().map(|(_, column)| column.trim().to_owned()).collect();
        match names.len() {
            0 if Role::ENDPOINTS.iter().all(|role| roles.contains(role)) => Ok(Self::Positional(roles)),
            0 => Err(ColumnsError::MissingEndpoints),
            count if count == roles.len() => Ok(Self::Named(roles.into_iter().zip(names).collect())),
            _ => Err(ColumnsError::MixedSyntax),
        }
    }
}

impl fmt::Display for Columns {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&match self {
            Self::Positional(roles) => roles.iter().map(|role| role.name()).join(","),
            Self::Named(pairs) => pairs.iter().map(|(role, name)| format!("{}={name}", role.name())).join(","),
        })
    }
}
