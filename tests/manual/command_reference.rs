//! Renders `docs/commands.md`. Each option is described once, however many commands take it.

use std::collections::HashMap;

use clap::{Arg, Command};
use itertools::Itertools;

const INTRODUCTION: &str = "# Commands

This page is generated from `--help`, which also has examples. A command's first argument is the SQLite file `DB`,
as in `graphlode mine trees DB` and `graphlode generate DB shop`, except for `completions` and `man`.
Options that many commands share are [at the end](#shared-options).
";

/// The options under one heading of `--help`, which several commands have in full.
struct OptionGroup<'a> {
    heading: &'a str,
    lines: Vec<String>,
}

impl OptionGroup<'_> {
    fn is_part_of(&self, command: &Command) -> bool {
        let lines = command.get_arguments().map(render_option).collect_vec();
        self.lines.iter().all(|line| lines.contains(line))
    }
}

pub fn render_page(root: &Command) -> String {
    let commands = list_commands(root, "graphlode");
    let groups = find_shared_groups(&commands);
    // The title of the section that describes each option, and each list of values.
    let mut sections: HashMap<String, &str> =
        groups.iter().flat_map(|group| group.lines.iter().map(|line| (line.clone(), group.heading))).collect();
    let mut page = INTRODUCTION.to_owned();
    for (title, command) in &commands {
        page += &render_command(title, command, &groups, &mut sections);
    }
    page += "\n## Shared options\n";
    for group in &groups {
        page += &format!("\n### {}\n\n{}\n", group.heading, group.lines.join("\n"));
    }
    page
}

/// Returns `command` and all its subcommands, each with its title.
fn list_commands<'a>(command: &'a Command, title: &str) -> Vec<(String, &'a Command)> {
    let subcommands = command.get_subcommands().flat_map(|subcommand| {
        let title = format!("{title} {}", subcommand.get_name());
        list_commands(subcommand, title.trim_start_matches("graphlode "))
    });
    std::iter::once((title.to_owned(), command)).chain(subcommands).collect()
}

fn find_shared_groups<'a>(commands: &[(String, &'a Command)]) -> Vec<OptionGroup<'a>> {
    let groups = commands.iter().flat_map(|(_, command)| {
        command.get_arguments().filter_map(Arg::get_help_heading).unique().map(|heading| {
            let options = command.get_arguments().filter(|option| option.get_help_heading() == Some(heading));
            OptionGroup { heading, lines: options.map(render_option).collect() }
        })
    });
    groups
        .filter(|group| commands.iter().filter(|(_, command)| group.is_part_of(command)).count() > 1)
        .unique_by(|group| group.heading)
        .collect()
}

fn render_command<'a>(
    title: &'a str,
    command: &Command,
    groups: &[OptionGroup],
    sections: &mut HashMap<String, &'a str>,
) -> String {
    let groups = groups.iter().filter(|group| group.is_part_of(command)).collect_vec();
    let (mut lines, mut references) = (Vec::new(), Vec::new());
    for option in command.get_arguments().filter(|option| option.get_id() != "db") {
        let line = render_option(option);
        if groups.iter().any(|group| group.lines.contains(&line)) {
            continue;
        }
        match sections.get(&line) {
            Some(&section) => references.push((section, render_name(option))),
            None => {
                sections.insert(line.clone(), title);
                lines.push(match line.split_once('\n') {
                    Some((first_line, values)) => match *sections.entry(values.to_owned()).or_insert(title) {
                        section if section == title => line,
                        section => format!("{first_line}; values as for {}", render_link(section)),
                    },
                    None => line,
                });
            }
        }
    }
    let referenced_options = references.iter().map(|(section, _)| section).unique().map(|section| {
        let mut names = references.iter().filter(|(other, _)| other == section).map(|(_, name)| format!("`{name}`"));
        format!("{} (see {})", names.join(", "), render_link(section))
    });
    let shared = referenced_options.chain(groups.iter().map(|group| render_link(group.heading))).join(", ");
    lines.extend((!shared.is_empty()).then(|| format!("- Also {shared}")));

    let has_database = command.get_positionals().any(|argument| argument.get_id() == "db");
    let usage = command.get_positionals().map(|argument| match argument.is_required_set() {
        true => render_name(argument),
        false => format!("[{}]", render_name(argument)),
    });
    let usage = usage.collect_vec();
    let about = command.get_about().expect("every command has a description");
    let about = match usage.len() > usize::from(has_database) {
        true => format!("{about}. Arguments: `{}`.", usage.join(" ")),
        false => format!("{about}."),
    };
    let after_help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
    let notes = after_help.split("Example").next().unwrap_or_default().trim();
    let notes = if notes.is_empty() { String::new() } else { format!("```text\n{notes}\n```") };
    let paragraphs = [format!("## {title}"), about, lines.join("\n"), notes];
    paragraphs.iter().filter(|paragraph| !paragraph.is_empty()).map(|paragraph| format!("\n{paragraph}\n")).join("")
}

fn render_link(title: &str) -> String {
    format!("[{title}](#{})", crate::links::to_anchor(title))
}

fn render_name(argument: &Arg) -> String {
    match (argument.get_long(), argument.get_value_names()) {
        (Some(flag), _) => format!("--{flag}"),
        (None, Some(names)) => names.iter().join(" "),
        (None, None) => argument.get_id().as_str().to_uppercase(),
    }
}

/// Returns a list item with the option's name, value, help and default, and a nested item for each described value.
fn render_option(option: &Arg) -> String {
    let mut signature =
        option.get_short().map(|short| format!("-{short}, ")).unwrap_or_default() + &render_name(option);
    let mut help = option.get_help().expect("every option has a help text").to_string();
    if option.get_action().takes_values() {
        let values = option.get_possible_values();
        let names = values.iter().map(|value| value.get_name()).join("|");
        if option.is_positional() {
            help.extend((!values.is_empty()).then(|| format!(": `{names}`")));
        } else if values.is_empty() || values.iter().all(|value| value.get_help().is_some()) {
            let placeholder = option.get_value_names().map(|names| names.iter().join(" "));
            signature += &format!(" {}", placeholder.unwrap_or_else(|| option.get_id().as_str().to_uppercase()));
        } else {
            signature += &format!(" {names}");
        }
        help.extend(option.get_default_values().iter().map(|value| format!(" [default: {}]", value.display())));
        help.extend(
            values.iter().filter_map(|value| Some(format!("\n  - `{}`: {}", value.get_name(), value.get_help()?))),
        );
    }
    format!("- `{signature}`: {help}")
}
