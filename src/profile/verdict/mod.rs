//! From a run's log, exit and files to its outcome, and to whether its data can be trusted.

mod data;
mod log;

use data::{lacking, read_data};
use log::{Log, childs_signal};

use super::run::{Observed, Run};
use crate::collector::Collector;
use crate::recording::import::ProfilerOutput;
use crate::recording::manifest::{Attempt, Outcome, Reaction};

#[derive(Debug, Default)]
pub struct Judged {
    pub attempt: Attempt,
    /// Present if the attempt is kept.
    pub output: Option<ProfilerOutput>,
    /// Counters that the kept data lacks.
    pub missing: Vec<String>,
}

impl From<Attempt> for Judged {
    fn from(attempt: Attempt) -> Self {
        Self {
            attempt,
            ..Self::default()
        }
    }
}

/// How much of the run its files can be taken to hold.
#[derive(Clone, Copy, PartialEq)]
enum Extent {
    Whole,
    /// Sound launches, but maybe not all: kept as a sample once no attempt is left.
    Part,
    Unusable,
}

fn extent(attempt: &Attempt, log: &Log, run: &Run, collector: &dyn Collector) -> Extent {
    let is_cut = || !collector.finished_writing(&run.job);
    let lacks_a_process = || log.trouble_came_without_results(run);
    match attempt.outcome {
        Outcome::Ok => Extent::Whole,
        Outcome::ExitCode => match attempt.exit_code.and_then(childs_signal) {
            Some(libc::SIGKILL) => Extent::Part,
            Some(_) if lacks_a_process() => Extent::Part,
            _ if is_cut() => Extent::Part,
            _ => Extent::Whole,
        },
        Outcome::Hang if !log.results_came_first(run) => Extent::Part,
        _ if !log.results_came_first(run) => Extent::Unusable,
        _ if !is_cut() && !lacks_a_process() => Extent::Whole,
        // Left to the diagnosis, which can do better than a part.
        _ if log.saw_fatal_line() => Extent::Unusable,
        _ => Extent::Part,
    }
}

pub fn judge(run: &Run, observed: &Observed, collector: &dyn Collector) -> Judged {
    let log = Log::new(observed, &|pid| collector.recorded_process(&run.job, pid));
    let mut attempt = log.attempt(run);
    if attempt.interrupted || run.bare {
        return attempt.into();
    }
    let extent = extent(&attempt, &log, run, collector);
    let outcome_if_kept = match (attempt.outcome, extent) {
        (_, Extent::Unusable) => return attempt.into(),
        (_, Extent::Part) if !run.last_try => return attempt.into(),
        (outcome, Extent::Part)
        | (outcome @ (Outcome::Ok | Outcome::ExitCode | Outcome::Hang), _) => outcome,
        (_, Extent::Whole) => Outcome::CrashAtExit,
    };
    let accepts_gaps = log.reaction() == Reaction::DropCounters || run.last_try;
    let data = read_data(run, collector).and_then(|(output, missing)| {
        match missing.is_empty() || accepts_gaps {
            true => Ok((output, missing)),
            false => Err(lacking(&missing)),
        }
    });
    let (mut output, missing) = match data {
        Ok(data) => data,
        Err(unusable) => return log.blame(attempt, unusable, run).into(),
    };
    output.pass.warnings.extend(log.lost_helpers());
    attempt.cut_short |= extent == Extent::Part;
    (attempt.outcome, attempt.kept) = (outcome_if_kept, true);
    if !missing.is_empty() {
        attempt = log.blame(attempt, lacking(&missing), run);
    }
    Judged {
        attempt,
        output: Some(output),
        missing,
    }
}

/// The outcome as far as the log and the exit show it.
pub fn judge_log(run: &Run, observed: &Observed) -> Attempt {
    Log::new(observed, &|_| false).attempt(run)
}
