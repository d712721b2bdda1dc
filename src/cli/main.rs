//! The `sessions-wait` executable: the CLI, the MCP server, the doctor, and the database reader.

mod arguments;
mod commands;
mod doctor;
mod exit;
mod mcp;
mod reader;
mod schemas;
mod terminal;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use sessions_wait_core::disk::database::protocol;
use sessions_wait_core::wait::options::Mode;
use sessions_wait_core::{Error, Result};

use self::arguments::{Cli, Command};
use self::exit::Exit;

fn main() -> ExitCode {
    // Waits are held up while their reader starts, so this command skips the argument parser.
    let mut arguments = std::env::args_os().skip(1);
    if arguments.next().is_some_and(|command| command == "reader") {
        return match arguments.next() {
            Some(name) if name == protocol::NAME => reader::serve().map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS),
            _ => protocol::REFUSED.into(),
        };
    }
    let cli = Cli::parse();
    let exit = run(&cli).unwrap_or_else(|error| {
        terminal::note(&error.to_string());
        if cli.json {
            terminal::print_json(&serde_json::json!({ "code": error.code(), "error": error.to_string() }));
        }
        Exit::of_error(&error)
    });
    ExitCode::from(exit.code())
}

fn run(cli: &Cli) -> Result<Exit> {
    match &cli.command {
        Command::Wait(wait) => block_on(commands::wait_or_check(cli, &wait.selection, wait.options(), Mode::Wait)),
        Command::Check(selection) => {
            block_on(commands::wait_or_check(cli, selection, selection.options(), Mode::Check))
        }
        Command::Watch(watch) => block_on(commands::watch(cli, watch)),
        Command::List(list) => block_on(commands::list(cli, list)),
        Command::Doctor => Ok(doctor::run(&cli.home()?, reader::executable()?, cli.json)),
        Command::Mcp(server) => block_on(mcp::serve(cli.home()?, server)),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut Cli::command(), "sessions-wait", &mut script);
            // For bash, clap_complete takes the hyphen in the program's name for the start of a subcommand.
            let script = String::from_utf8_lossy(&script).replace("sessions__subcmd__wait", "sessions__wait");
            terminal::print(script.trim_end());
            Ok(Exit::Ok)
        }
        Command::Schemas => {
            terminal::print_json(&schemas::all());
            Ok(Exit::Ok)
        }
    }
}

fn block_on(work: impl Future<Output = Result<Exit>>) -> Result<Exit> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.map_err(|error| Error::Internal(error.to_string()))?;
    let exit = runtime.block_on(work);
    // A blocked read of stdin must not hold up the exit.
    runtime.shutdown_background();
    exit
}
