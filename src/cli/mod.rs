//! Flags to settings, and errors to text and exit status. The only module that prints.

use std::ffi::OsString;
use std::process::ExitCode;

/// Runs the `rcompute` command with these arguments, of which the first is the program's name.
pub fn run(_arguments: impl IntoIterator<Item = OsString>) -> ExitCode {
    todo!()
}
