//! Batch scripts, through which every byte of a command passes unchanged.

use std::env;
use std::ffi::{OsStr, OsString};
use std::fmt::Write;
use std::path::Path;

use super::{MERGE_FLAG, TASK_FLAG};
use crate::error::{IoContext, Result};

/// Starts the last line of the merge job's log.
pub const STATUS_PREFIX: &str = "rcompute: exit status ";

pub struct Scripts {
    pub task: String,
    pub merge: String,
}

impl Scripts {
    pub fn new(command_line: &[OsString], folder: &Path) -> Result<Self> {
        let program = env::current_exe().cannot("find it", "rcompute")?;
        let here = env::current_dir().cannot("find it", "the working folder")?;
        let dashes = command_line.iter().position(|word| word == "--");
        let (flags, command) = command_line.split_at(dashes.unwrap_or(command_line.len()));
        let line = |role: &str| {
            let (program, folder) = (quote(&program), quote(folder));
            format!(
                "{program} {} --{role}={folder} {}",
                quote_all(flags),
                quote_all(command)
            )
        };
        let start = format!("#!/bin/bash\ncd {} || exit\n", quote(here));
        // `sbatch` ran without it, so the job has not inherited it.
        let preload = env::var_os("LD_PRELOAD").map(|list| format!("LD_PRELOAD={} ", quote(list)));
        let (task, merge) = (line(TASK_FLAG), line(MERGE_FLAG));
        Ok(Self {
            task: format!("{start}{}exec {task}\n", preload.unwrap_or_default()),
            merge: format!(
                "{start}{merge}\nstatus=$?\necho \"{STATUS_PREFIX}$status\" >&2\nexit $status\n"
            ),
        })
    }
}

/// A word as bash reads it back. The result is printable ASCII, since `sbatch` refuses a script
/// that holds a DOS line break.
fn quote(word: impl AsRef<OsStr>) -> String {
    let mut quoted = String::from("$'");
    for &byte in word.as_ref().as_encoded_bytes() {
        match byte {
            b' '..=b'~' if !b"'\\".contains(&byte) => quoted.push(char::from(byte)),
            _ => write!(quoted, "\\x{byte:02x}").expect("writing to memory cannot fail"),
        }
    }
    quoted + "'"
}

fn quote_all(words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> String {
    let quoted: Vec<String> = words.into_iter().map(quote).collect();
    quoted.join(" ")
}

#[cfg(test)]
mod tests {
    use std::os::unix::ffi::OsStringExt;
    use std::process::Command;

    use super::*;

    #[test]
    fn bash_reads_back_every_byte() {
        let mut random = fastrand::Rng::with_seed(3);
        let mut words: Vec<Vec<u8>> = vec![Vec::new(), (1..=255).collect(), b"\r\n#SBATCH".into()];
        words.extend((0..200).map(|length| (0..length % 9).map(|_| random.u8(1..)).collect()));
        let line = quote_all(words.iter().cloned().map(OsString::from_vec));
        assert!(line.bytes().all(|byte| (b' '..=b'~').contains(&byte)));

        let script = format!("printf '%s\\0' {line}");
        let printed = Command::new("bash").args(["-c", &script]).output().unwrap();
        assert_eq!(printed.stdout, [words.join(&0), vec![0]].concat());
    }
}
