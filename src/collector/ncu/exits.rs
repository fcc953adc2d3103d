//! How the command really ended. ncu reports death by signal n as exit status n, and its log is the
//! same for a crash in mid-run and a crash at exit.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsRawFd;

use libc::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGKILL, SIGPIPE, SIGSEGV, SIGTERM, SIGTRAP};
use rustix::fs::{MemfdFlags, memfd_create};

use crate::collector::Evidence;
use crate::supervise::Exit;

pub const MARKS_FILE: &str = "exits.log";
pub const MARKS_VARIABLE: &str = "RCOMPUTE_EXIT_MARKS";

/// Signals 1 to 3 are left out, since `_exit(1)` is far more common than they are.
const DEADLY_SIGNALS: [i32; 9] = [
    SIGILL, SIGTRAP, SIGABRT, SIGBUS, SIGFPE, SIGKILL, SIGSEGV, SIGPIPE, SIGTERM,
];

/// The library of `exit_mark.c`. It is kept in memory, since the output folder may forbid
/// executable files, or have a space in its path, at which the loader would split it.
pub struct ExitMark(File);

impl ExitMark {
    pub fn new() -> io::Result<Self> {
        let mut file = File::from(memfd_create("rcompute-exit-mark", MemfdFlags::CLOEXEC)?);
        file.write_all(include_bytes!(concat!(env!("OUT_DIR"), "/exit_mark.so")))?;
        Ok(Self(file))
    }

    pub fn library(&self) -> OsString {
        format!("/proc/{}/fd/{}", std::process::id(), self.0.as_raw_fd()).into()
    }
}

pub fn undisguised(exit: Exit, evidence: &Evidence) -> Exit {
    let count = |name| {
        let sightings = evidence.sightings().iter();
        sightings.filter(|seen| seen.name == name).count()
    };
    // ncu connects only to the processes that use the GPU.
    let left_in_order = match count("connected") {
        0 => count("exit_begun") > 0,
        connected => count("disconnected") >= connected,
    };
    match exit {
        Exit::Code(code) if DEADLY_SIGNALS.contains(&code) && !left_in_order => Exit::Signal(code),
        _ => exit,
    }
}

/// Whether all GPU work was over, and `pid` was one of the processes that had yet to finish exiting.
pub fn only_exit_remained(messages: &[String], pid: u32) -> bool {
    let pids = |start: &str| -> BTreeSet<u32> {
        let named = |line: &String| line.strip_prefix(start)?.split(' ').next()?.parse().ok();
        messages.iter().filter_map(named).collect()
    };
    let unfinished =
        &pids("==PROF== Connected to process ") - &pids("==PROF== Disconnected from process ");
    unfinished.contains(&pid) && unfinished.is_subset(&pids("==EXIT== Process "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_crash_is_not_at_exit_while_another_process_is_at_work() {
        let mut messages = [
            "==PROF== Connected to process 7 (./a)",
            "==PROF== Connected to process 8 (./a)",
            "==EXIT== Process 7 has begun to exit",
            "==EXIT== Process 9 has begun to exit",
        ]
        .map(String::from)
        .to_vec();
        assert!(!only_exit_remained(&messages, 7));
        messages.push("==PROF== Disconnected from process 8".into());
        assert!(only_exit_remained(&messages, 7));
        assert!(!only_exit_remained(&messages, 8));
        assert!(!only_exit_remained(&messages, 9));
    }
}
