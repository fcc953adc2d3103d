//! The options of `sbatch`: the user's, followed by those that make the array and its merge.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

use super::{JobId, log_file};
use crate::error::{Error, Result};

/// The options that we set ourselves or that would submit something else, and what to do instead.
const RESERVED: [(&str, Option<&str>, &str); 6] = [
    (
        "--array",
        Some("-a"),
        "The array is rcompute's own; --array=%N limits how many tasks run at once.",
    ),
    ("--output", Some("-o"), LOG_ADVICE),
    ("--error", Some("-e"), LOG_ADVICE),
    ("--wait", Some("-W"), "Give --wait to rcompute itself."),
    ("--wrap", None, "Put the command after two dashes."),
    ("--test-only", None, "Give --dry-run to rcompute itself."),
];
const LOG_ADVICE: &str = "Each job has a log of its own, in the recording's passes folder.";

pub struct SbatchOptions {
    pub(super) for_tasks: Vec<OsString>,
    for_merge: Vec<OsString>,
    /// `%N`, or nothing.
    throttle: String,
}

impl SbatchOptions {
    /// The merge job takes the tasks' options unless it has its own.
    pub fn new(mut for_tasks: Vec<OsString>, for_merge: Option<Vec<OsString>>) -> Result<Self> {
        let limit = |word: &OsString| {
            word.to_str()?
                .strip_prefix("--array=%")?
                .parse::<u32>()
                .ok()
        };
        let throttle = for_tasks.iter().rev().find_map(limit);
        for_tasks.retain(|word| limit(word).is_none());
        let for_merge = for_merge.unwrap_or_else(|| for_tasks.clone());
        for_tasks.iter().chain(&for_merge).try_for_each(check)?;
        Ok(Self {
            for_tasks,
            for_merge,
            throttle: throttle.map_or_else(String::new, |limit| format!("%{limit}")),
        })
    }

    pub(super) fn of_array(&self, tasks: &[usize], folder: &Path) -> Vec<OsString> {
        let tasks: Vec<String> = tasks.iter().map(usize::to_string).collect();
        let mut options = named("rcompute", &self.for_tasks);
        options.push(format!("--array={}{}", tasks.join(","), self.throttle).into());
        options.extend(logs(folder, "%A_%a", "log"));
        options
    }

    pub(super) fn of_merge(&self, array: Option<&JobId>, folder: &Path) -> Vec<OsString> {
        let mut options = named("rcompute-merge", &self.for_merge);
        options.extend(array.and_then(JobId::cluster_option));
        // After any end, so that what did finish is merged too.
        options.extend(array.map(|array| format!("--dependency=afterany:{array}").into()));
        options.extend(logs(folder, "%j", "out"));
        options
    }
}

fn check(word: &OsString) -> Result<()> {
    let word = word.to_string_lossy();
    let name = word.split('=').next().unwrap_or_default();
    let is_short = |short: &str| word.starts_with(short);
    let reserved = RESERVED
        .iter()
        .find(|(long, short, _)| name == *long || short.is_some_and(is_short));
    match reserved {
        Some((long, _, advice)) => Err(Error::usage(
            format!("sbatch's {long} cannot be passed on"),
            *advice,
        )),
        None => Ok(()),
    }
}

/// Of two equal options `sbatch` takes the later, so the user can change the name.
fn named(name: &str, options: &[OsString]) -> Vec<OsString> {
    [&[format!("--job-name={name}").into()], options].concat()
}

fn logs(folder: &Path, job: &str, stdout_ending: &str) -> [OsString; 2] {
    let pieces = folder.as_os_str().as_bytes().split(|&byte| byte == b'%');
    let escaped = OsString::from_vec(pieces.collect::<Vec<_>>().join(&b"%%"[..]));
    [("--output=", stdout_ending), ("--error=", "log")].map(|(flag, ending)| {
        let mut option = OsString::from(flag);
        option.push(log_file(escaped.as_ref(), job, ending));
        option
    })
}

/// A backslash turns off Slurm's patterns, which would give all tasks one log.
pub fn check_folder(folder: &Path) -> Result<()> {
    if folder.as_os_str().as_bytes().contains(&b'\\') {
        let cause = "Slurm cannot write logs under a path with a backslash";
        return Err(Error::new(cause, "Choose another folder with -p.").in_file(folder));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn options(line: &str) -> Result<SbatchOptions> {
        SbatchOptions::new(line.split(' ').map(Into::into).collect(), None)
    }

    #[test]
    fn the_users_options_stand_between_our_name_and_our_array() {
        let options = options("-p gpu --array=%2 --exclusive").unwrap();
        assert_eq!(
            options
                .of_array(&[0, 3], Path::new("/50%j"))
                .join(" ".as_ref()),
            "--job-name=rcompute -p gpu --exclusive --array=0,3%2 \
             --output=/50%%j/passes/slurm-%A_%a.log --error=/50%%j/passes/slurm-%A_%a.log"
        );
    }

    #[test]
    fn options_that_would_break_the_array_are_refused() {
        for line in [
            "--array=1-9",
            "-a 1",
            "-olog",
            "--error x",
            "--wrap=ls",
            "-W",
        ] {
            assert!(options(line).is_err(), "{line}");
        }
        assert!(options("--wait-all-nodes=1 --overcommit -A account").is_ok());
    }
}
