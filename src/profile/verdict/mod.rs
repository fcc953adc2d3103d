//! From a run's log, exit and files to its outcome, and to whether its data can be trusted.

mod data;
mod log;

use data::{lacking, read_data};
use log::Log;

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

pub fn judge(run: &Run, observed: &Observed, collector: &dyn Collector) -> Judged {
    let log = Log::new(observed, &|pid| collector.recorded_process(&run.job, pid));
    let mut attempt = log.attempt(run);
    let written_first = log.results_came_first(run);
    let outcome_if_whole = match attempt.outcome {
        _ if attempt.interrupted || run.bare => return attempt.into(),
        Outcome::Ok | Outcome::ExitCode => attempt.outcome,
        Outcome::Hang if written_first || run.last_try => Outcome::Hang,
        _ if written_first => Outcome::CrashAtExit,
        _ => return attempt.into(),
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
    attempt.cut_short |= outcome_if_whole == Outcome::Hang && !written_first;
    (attempt.outcome, attempt.kept) = (outcome_if_whole, true);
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
