//! Following a run's output for the moment at which it is lost.

use std::fs;
use std::time::Duration;

use super::Reporter;
use crate::collector::{Collector, Evidence, Job, LineKind, Sighting};
use crate::supervise::{self, Verdict, scaled};

/// For a process that has caught a crash signal to be gone.
const CRASH_TIME: Duration = Duration::from_secs(2);
/// For a process that is writing its results to do anything at all.
const STANDSTILL: Duration = Duration::from_secs(10);
/// After this much silence in a run with no timeout, the user is told how to set one.
const LONG_SILENCE: Duration = Duration::from_secs(60);

pub struct RunWatcher<'a> {
    pub evidence: Evidence<'a>,
    job: &'a Job,
    /// `None` where the processes in the log run elsewhere, and are watched there.
    collector: Option<&'a dyn Collector>,
    reporter: &'a dyn Reporter,
    warns_of_silence: bool,
    /// Written to the log at the first sign of a fault.
    herald: Option<&'a str>,
    exiting: Vec<Exiting>,
    /// The processes that have opened their results and are still there.
    writers: Vec<u32>,
    /// Since when all of them have been gone.
    pub writers_gone_at: Option<Duration>,
}

/// A process that has begun to exit, and may be stuck in the profiler's handlers.
struct Exiting {
    pid: Option<u32>,
    crashed: bool,
    due: Duration,
    activity: u64,
}

impl<'a> RunWatcher<'a> {
    pub fn new(
        evidence: Evidence<'a>,
        run: &'a super::run::Run,
        collector: Option<&'a dyn Collector>,
        reporter: &'a dyn Reporter,
    ) -> Self {
        Self {
            evidence,
            job: &run.job,
            collector,
            reporter,
            warns_of_silence: run.timeout.is_none() && run.herald.is_none(),
            herald: run.herald.as_deref(),
            exiting: Vec::new(),
            writers: Vec::new(),
            writers_gone_at: None,
        }
    }

    fn give_up(&mut self) -> Verdict {
        if let Some(herald) = self.herald.take() {
            self.reporter.warn(herald);
        }
        Verdict::Fatal
    }

    /// A figure that rises for as long as the process computes or writes; `None` once it is gone.
    fn activity(&self, pid: u32) -> Option<u64> {
        Some(cpu_ticks(pid)? + supervise::result_bytes(&self.job.output))
    }

    /// Says whether the process is stuck, and goes on watching one that is still busy.
    fn is_stuck(&mut self, process: Exiting, now: Duration) -> bool {
        let Some(pid) = process.pid else {
            return process.crashed;
        };
        match self.activity(pid) {
            None => false,
            Some(_) if process.crashed => true,
            Some(activity) if activity == process.activity => self
                .collector
                .is_some_and(|c| c.recorded_process(self.job, pid)),
            Some(activity) => {
                let due = now + scaled(STANDSTILL);
                self.exiting.push(Exiting {
                    due,
                    activity,
                    ..process
                });
                false
            }
        }
    }
}

impl supervise::Watcher for RunWatcher<'_> {
    fn line(&mut self, text: &str, at: Duration) -> Verdict {
        let Some(seen) = self.evidence.read_line(text, at) else {
            return Verdict::Carry;
        };
        let crashed = is_crash(seen);
        if seen.kind == LineKind::Fatal {
            return self.give_up();
        }
        if seen.kind == LineKind::Results
            && self.collector.is_some_and(|c| c.writes_in_each_process())
        {
            self.writers.extend(seen.pid);
            self.writers_gone_at = None;
        }
        if self.collector.is_some() && (crashed || seen.kind == LineKind::Results) {
            self.exiting.push(Exiting {
                pid: seen.pid,
                crashed,
                due: if crashed { at + scaled(CRASH_TIME) } else { at },
                activity: 0,
            });
        }
        Verdict::Carry
    }

    fn tick(&mut self, now: Duration, silent_for: Duration) -> Verdict {
        if self.warns_of_silence && silent_for > scaled(LONG_SILENCE) {
            self.warns_of_silence = false;
            self.reporter.warn(&format!(
                "the command has printed nothing for {} s. rcompute cannot tell a hang from slow \
                 work and will wait; --pass-timeout SECONDS sets a limit.",
                silent_for.as_secs()
            ));
        }
        let gone = self.writers.extract_if(.., |pid| cpu_ticks(*pid).is_none());
        if gone.count() > 0 && self.writers.is_empty() {
            self.writers_gone_at = Some(now);
        }
        let due: Vec<Exiting> = self.exiting.extract_if(.., |p| p.due <= now).collect();
        match due.into_iter().any(|process| self.is_stuck(process, now)) {
            true => self.give_up(),
            false => Verdict::Carry,
        }
    }
}

/// A signal that a process earns, as against one that asks it to stop.
pub fn is_crash(seen: &Sighting) -> bool {
    let crashes = [
        libc::SIGABRT,
        libc::SIGSEGV,
        libc::SIGBUS,
        libc::SIGILL,
        libc::SIGFPE,
    ];
    seen.kind == LineKind::Signal && seen.signal.is_none_or(|signal| crashes.contains(&signal))
}

/// User and system time, or `None` for a process that has ended.
fn cpu_ticks(pid: u32) -> Option<u64> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    let mut fields = stat.rsplit_once(") ")?.1.split(' ');
    fields.next().filter(|state| *state != "Z")?;
    fields
        .skip(10)
        .take(2)
        .map(|ticks| ticks.parse::<u64>().ok())
        .sum()
}
