//! `graphlode completions` and `graphlode man`, both generated from the definitions of the flags.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use clap::Command;

use super::terminal::Terminal;

#[derive(Debug, clap::Args)]
#[command(after_help = "Example:
  graphlode completions bash > ~/.local/share/bash-completion/completions/graphlode")]
pub struct CompletionArgs {
    /// The shell that will read the script
    shell: clap_complete::Shell,
}

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  graphlode man | man -l -
  graphlode man ~/.local/share/man/man1")]
pub struct ManArgs {
    /// Where to write the pages. It is created if need be
    output_directory: Option<PathBuf>,
}

pub fn print_completions(args: &CompletionArgs, mut command: Command, terminal: &Terminal) -> anyhow::Result<ExitCode> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "graphlode", &mut script);
    terminal.print(String::from_utf8(script)?)?;
    Ok(ExitCode::SUCCESS)
}

pub fn write_man_pages(args: &ManArgs, command: Command, terminal: &Terminal) -> anyhow::Result<ExitCode> {
    if let Some(output_directory) = &args.output_directory {
        std::fs::create_dir_all(output_directory)
            .and_then(|()| clap_mangen::generate_to(command, output_directory))
            .with_context(|| output_directory.display().to_string())?;
    } else {
        let mut page = Vec::new();
        clap_mangen::Man::new(command).render(&mut page)?;
        terminal.print(String::from_utf8(page)?)?;
    }
    Ok(ExitCode::SUCCESS)
}
