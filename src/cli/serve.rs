//! `graphlode serve`

use std::io::ErrorKind;
use std::net::{IpAddr, Ipv4Addr, SocketAddr, TcpListener};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Context;

use super::terminal::{Terminal, print_stderr};
use crate::search::parse_duration;
use crate::store::Access;
use crate::web::{self, AccessToken, ServerConfig};

const DEFAULT_PORT: u16 = 5633;

#[derive(Debug, clap::Args)]
#[command(after_help = "Example:
  graphlode serve web.db")]
pub struct Args {
    /// The SQLite file. It is only read
    db: PathBuf,
    /// The port; 0 takes any free one [default: 5633, or a free one]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// The address to listen on. Connections are not encrypted
    #[arg(long, value_name = "ADDRESS", default_value_t = Ipv4Addr::LOCALHOST.into())]
    bind: IpAddr,
    /// Also accept this host name; may be repeated
    #[arg(long, value_name = "NAME")]
    allow_host: Vec<String>,
    /// Give up on a page after this long: seconds, or a duration such as 5m
    #[arg(long, value_name = "TIME", value_parser = parse_duration, default_value = "15")]
    time_limit: Duration,
}

pub fn run_command(args: &Args, terminal: &Terminal) -> anyhow::Result<ExitCode> {
    drop(terminal.open_database(&args.db, Access::Read)?);
    let requested_address = SocketAddr::new(args.bind, args.port.unwrap_or(DEFAULT_PORT));
    let listener = match TcpListener::bind(requested_address) {
        Err(error) if error.kind() == ErrorKind::AddrInUse && args.port.is_none() => TcpListener::bind((args.bind, 0)),
        result => result,
    };
    let listener = listener.with_context(|| format!("cannot listen on {requested_address}"))?;
    let mut address = listener.local_addr()?;
    let is_public = !args.bind.is_loopback();
    if is_public {
        print_stderr(format_args!(
            "Connections to {address} are not encrypted: anyone who can observe them can read the token and the results."
        ));
    }
    if args.bind.is_unspecified() {
        address.set_ip(if args.bind.is_ipv4() {
            Ipv4Addr::LOCALHOST.into()
        } else {
            std::net::Ipv6Addr::LOCALHOST.into()
        });
    }
    let access_token = AccessToken::generate();
    terminal
        .print(format_args!("Open http://{address}/?token={access_token} in a browser. Ctrl-C stops the server.\n"))?;
    web::serve(
        listener,
        ServerConfig {
            database_path: args.db.clone(),
            registry: terminal.registry().clone(),
            access_token,
            allowed_hosts: args.allow_host.clone(),
            time_limit: args.time_limit,
        },
    )?;
    Ok(ExitCode::SUCCESS)
}
