//! The declarations of the commands and their options, for Python to read at run time.

use std::ffi::OsString;

use clap::{Arg, ArgAction, Command};
use graphlode::miners::Registry;
use itertools::Itertools;
use pyo3::prelude::*;
use serde_json::{Value, json};

use crate::keywords::to_keyword;

/// Returns the tree of all commands as JSON. `flags` select among the miners that share a command.
#[pyfunction]
pub fn describe_command(flags: Vec<OsString>) -> String {
    let mut command = graphlode::cli::build_command(&Registry::default(), &flags).disable_help_subcommand(true);
    command.build();
    to_json(&command).to_string()
}

fn to_json(command: &Command) -> Value {
    let options = command.get_arguments().filter_map(describe_option).collect_vec();
    json!({
        "name": command.get_name(),
        "about": command.get_about().map(ToString::to_string).unwrap_or_default(),
        "options": options,
        "commands": command.get_subcommands().map(to_json).collect_vec(),
    })
}

/// Returns `None` for a positional argument, and for `--help` and `--version`.
fn describe_option(argument: &Arg) -> Option<Value> {
    let kind = match argument.get_action() {
        ArgAction::SetTrue | ArgAction::SetFalse => "switch",
        ArgAction::Append => "list",
        ArgAction::Set if argument.get_num_args().is_some_and(|range| range.min_values() == 0) => "optional_value",
        ArgAction::Set => "value",
        _ => return None,
    };
    let flag = argument.get_long()?;
    let choices = argument.get_possible_values().into_iter().filter(|value| kind != "switch" && !value.is_hide_set());
    let default = argument.get_default_values().first().filter(|_| kind != "switch");
    Some(json!({
        "keyword": to_keyword(flag),
        "flag": format!("--{flag}"),
        "kind": kind,
        "help": argument.get_help().map(ToString::to_string).unwrap_or_default(),
        "default": default.map(|value| value.to_string_lossy()),
        "choices": choices.map(|value| value.get_name().to_owned()).collect_vec(),
        "is_hidden": argument.is_hide_set(),
    }))
}
