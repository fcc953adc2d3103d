//! From a run's log, exit and files to its outcome, and to whether its data can be trusted.

use std::collections::BTreeSet;

use super::run::{Observed, Run};
use super::watcher::is_crash;
use crate::collector::{Collector, LineKind, Sighting};
use crate::recording::import::ProfilerOutput;
use crate::recording::manifest::{Attempt, Fault, Outcome, Reaction, signal_name};
use crate::recording::{Pass, PassRole};
use crate::supervise::{Exit, Stop};
use crate::text::{counted, list_some, near_matches, printable};

const NO_DATA_ADVICE: &str = "Check that the command launches a kernel, and that the process which \
    does ends normally, since the profiler writes only then. For vLLM, set \
    VLLM_ENABLE_V1_MULTIPROCESSING=0.";

#[derive(Debug, Default)]
pub struct Judged {
    pub attempt: Attempt,
    /// Present if the attempt is kept.
    pub output: Option<ProfilerOutput>,
    /// Counters that the kept data lacks.
    pub missing: Vec<String>,
}

/// Why a run's files are of no use.
struct Unusable {
    outcome: Outcome,
    reason: String,
    advice: Option<String>,
}

pub fn judge(run: &Run, observed: &Observed, collector: &dyn Collector) -> Judged {
    let log = Log::new(observed, &|pid| collector.recorded_process(&run.job, pid));
    let mut attempt = log.attempt(run);
    if attempt.interrupted || run.bare {
        return Judged {
            attempt,
            ..Judged::default()
        };
    }
    let killed_by_others = attempt.signal == Some(libc::SIGKILL) && observed.ending.stop.is_none();
    let written_first = log.results_came_first(run) && !killed_by_others;
    let if_whole = match attempt.outcome {
        Outcome::Ok | Outcome::ExitCode => attempt.outcome,
        Outcome::Hang if written_first || run.last_try => Outcome::Hang,
        _ if written_first => Outcome::CrashAtExit,
        _ => {
            return Judged {
                attempt,
                ..Judged::default()
            };
        }
    };
    let data = read_data(run, collector).and_then(|(output, missing)| {
        let expected = log.reaction() == Reaction::DropCounters || run.last_try;
        match missing.is_empty() || expected {
            true => Ok((output, missing)),
            false => Err(lacking(&missing)),
        }
    });
    match data {
        Ok((output, missing)) => {
            attempt.cut_short |= if_whole == Outcome::Hang && !written_first;
            (attempt.outcome, attempt.kept) = (if_whole, true);
            if !missing.is_empty() {
                log.blame(&mut attempt, lacking(&missing), run);
            }
            Judged {
                attempt,
                output: Some(output),
                missing,
            }
        }
        Err(unusable) => {
            log.blame(&mut attempt, unusable, run);
            Judged {
                attempt,
                ..Judged::default()
            }
        }
    }
}

/// The outcome as far as the log and the exit show it.
pub fn judge_log(run: &Run, observed: &Observed) -> Attempt {
    Log::new(observed, &|_| false).attempt(run)
}

/// A run's sightings, without those of helper processes that ran no kernel.
struct Log<'a> {
    observed: &'a Observed,
    sightings: Vec<&'a Sighting>,
    /// A process that ran kernels wrote its results only because we told it to stop.
    told_to_write: bool,
}

impl<'a> Log<'a> {
    fn new(observed: &'a Observed, ran_kernels: &dyn Fn(u32) -> bool) -> Self {
        let ended_by = |seen: &Sighting| match observed.exit {
            _ if observed.ending.stop == Some(Stop::Fatal) => is_crash(seen),
            _ if observed.ending.stop.is_some() => false,
            Some(Exit::Signal(signal)) => seen.signal.is_none_or(|caught| caught == signal),
            // A shell reports the signal of its child like this.
            Some(Exit::Code(code)) => code > 128 && seen.signal.is_none_or(|s| s == code - 128),
            None => false,
        };
        let matters = |seen: &&Sighting| match seen.kind {
            LineKind::Signal => {
                ended_by(seen) || is_crash(seen) && seen.pid.is_none_or(ran_kernels)
            }
            LineKind::Results => seen.pid.is_none_or(ran_kernels),
            _ => true,
        };
        let interrupted_worker = |seen: &Sighting| {
            seen.signal == Some(libc::SIGINT) && seen.pid.is_some_and(ran_kernels)
        };
        Self {
            observed,
            sightings: observed.sightings.iter().filter(matters).collect(),
            told_to_write: match observed.ending.stop {
                Some(Stop::Leftovers) => observed.sightings.iter().any(interrupted_worker),
                stop => stop == Some(Stop::Planned),
            },
        }
    }

    fn of_kind(&self, kind: LineKind) -> impl Iterator<Item = &'a Sighting> {
        self.sightings
            .iter()
            .copied()
            .filter(move |seen| seen.kind == kind)
    }

    fn first_trouble(&self) -> Option<usize> {
        let is_trouble = |seen: &&Sighting| matches!(seen.kind, LineKind::Fatal | LineKind::Signal);
        self.sightings.iter().position(is_trouble)
    }

    /// A run that aborts halfway also leaves well-formed files, but opens them afterwards.
    fn results_came_first(&self, run: &Run) -> bool {
        let last = self
            .sightings
            .iter()
            .rposition(|seen| seen.kind == LineKind::Results);
        last.is_some_and(|last| {
            let opened_at = self.sightings[last].fault.after_seconds;
            self.first_trouble().is_none_or(|trouble| last < trouble)
                && run
                    .timeout
                    .is_none_or(|timeout| opened_at < timeout.as_secs_f64())
        })
    }

    fn reaction(&self) -> Reaction {
        let reactions = self.sightings.iter().map(|seen| seen.fault.then);
        reactions.max().unwrap_or_default()
    }

    /// The outcome, and the line that shows it.
    fn cause(&self) -> (Outcome, Option<&'a Sighting>) {
        if let Some(fatal) = self.of_kind(LineKind::Fatal).next() {
            return (fatal.outcome.unwrap_or(Outcome::GpuError), Some(fatal));
        }
        let caught = self.of_kind(LineKind::Signal).next();
        let outcome = match (
            caught.and_then(|seen| seen.signal),
            self.observed.ending.stop,
            self.observed.exit,
        ) {
            (Some(libc::SIGABRT), ..) | (None, None, Some(Exit::Signal(libc::SIGABRT))) => {
                Outcome::Abort
            }
            _ if caught.is_some() => Outcome::Signal,
            (_, Some(Stop::Planned), _) => return (Outcome::Ok, None),
            (_, Some(Stop::Timeout | Stop::Fatal), _) | (.., None) => Outcome::Hang,
            (.., Some(Exit::Signal(libc::SIGABRT))) => Outcome::Abort,
            (.., Some(Exit::Signal(_))) => Outcome::Signal,
            (.., Some(Exit::Code(0))) => return (Outcome::Ok, None),
            (.., Some(Exit::Code(_))) => Outcome::ExitCode,
        };
        match self
            .of_kind(LineKind::Clue)
            .find(|clue| clue.outcome.is_some())
        {
            Some(clue) => (clue.outcome.unwrap_or(outcome), Some(clue)),
            None => (outcome, caught),
        }
    }

    fn attempt(&self, run: &Run) -> Attempt {
        let ending = &self.observed.ending;
        let (outcome, shown_by) = self.cause();
        let mut attempt = Attempt {
            outcome,
            seconds: ending.elapsed.as_secs_f64(),
            cut_short: self.told_to_write,
            ..Attempt::default()
        };
        match self.observed.exit {
            Some(Exit::Code(code)) => attempt.exit_code = Some(code),
            Some(Exit::Signal(signal)) => attempt.signal = Some(signal),
            None => {}
        }
        if matches!(ending.stop, Some(Stop::Interrupted(_))) && self.first_trouble().is_none() {
            (attempt.outcome, attempt.interrupted) = (Outcome::Signal, true);
        } else if outcome != Outcome::Ok {
            attempt.fault = Some(self.fault(shown_by, run));
        }
        attempt
    }

    fn fault(&self, shown_by: Option<&Sighting>, run: &Run) -> Fault {
        let ending = &self.observed.ending;
        let mut fault = shown_by.map(|seen| seen.fault.clone()).unwrap_or_default();
        if shown_by.is_none() {
            fault.after_seconds = ending.elapsed.as_secs_f64();
        }
        if let Some(timeout) = run.timeout.filter(|_| ending.stop == Some(Stop::Timeout)) {
            fault.after_seconds = fault.after_seconds.min(timeout.as_secs_f64());
            let reason = format!("no end after {:.1} s", timeout.as_secs_f64());
            fault.reason.get_or_insert(reason);
        }
        fault.then = self.reaction();
        // The gravest line has the advice that matters.
        let gravest = self
            .sightings
            .iter()
            .filter(|seen| seen.fault.then == fault.then);
        let advice = gravest.clone().find_map(|seen| seen.fault.advice.clone());
        fault.advice = advice.or(fault.advice);
        for seen in gravest.chain(&self.sightings) {
            fault.reason = fault.reason.or_else(|| seen.fault.reason.clone());
            fault.rank = fault.rank.or(seen.fault.rank);
            fault.host = fault.host.or_else(|| seen.fault.host.clone());
        }
        let caught = shown_by.and_then(|seen| seen.signal);
        fault.reason = fault.reason.or(caught.map(signal_name));
        fault.last_lines = ending
            .last_lines
            .iter()
            .map(|l| printable(l).into())
            .collect();
        fault.library = mentioned_library(&run.libraries, &fault.last_lines);
        fault
    }

    /// Adds what is wrong with the files to an attempt that had no earlier cause to fail.
    fn blame(&self, attempt: &mut Attempt, unusable: Unusable, run: &Run) {
        if attempt.outcome == Outcome::Ok {
            let mut fault = self.fault(None, run);
            fault.reason = Some(match fault.reason {
                Some(clue) => format!("{}; the log says: {clue}", unusable.reason),
                None => unusable.reason,
            });
            fault.advice = fault.advice.or(unusable.advice);
            (attempt.outcome, attempt.fault) = (unusable.outcome, Some(fault));
        }
    }
}

fn mentioned_library(libraries: &[String], lines: &[String]) -> Option<String> {
    let mentions = |line: &String, library: &String| {
        let file = library.rsplit('/').next().unwrap_or(library);
        line.contains(file) && line.contains(".so") && !line.contains("cannot be preloaded")
    };
    let mentioned = |library: &&String| lines.iter().any(|line| mentions(line, library));
    libraries.iter().find(mentioned).cloned()
}

fn read_data(
    run: &Run,
    collector: &dyn Collector,
) -> Result<(ProfilerOutput, Vec<String>), Unusable> {
    let job = &run.job;
    let mut output = collector
        .import(job)
        .map_err(|error| bad_data(error.cause))?;
    let pass = &mut output.pass;
    if pass.dispatches.is_empty() || pass.role == PassRole::Trace && !job.counters.is_empty() {
        return Err(nothing_counted(run, pass));
    }
    if job.counters.is_empty() {
        pass.role = PassRole::Trace;
    }
    let has_values = |values: &[f64]| values.iter().any(|value| !value.is_nan());
    pass.counters
        .retain(|name, values| job.counters.contains(name) && has_values(values));
    if pass.counters.is_empty() && !job.counters.is_empty() {
        return Err(lacking(&job.counters));
    }
    if collector.fills_every_dispatch() {
        check_no_gaps(pass)?;
    }
    // A chip may have fewer channels than were asked for, but not none.
    let event = |name: &'_ str| name.split_once('[').map(|(event, _)| event.to_owned());
    let channelled: BTreeSet<String> = pass
        .counters
        .keys()
        .filter_map(|name| event(name))
        .collect();
    let is_missing = |name: &&String| match event(name) {
        Some(event) => !channelled.contains(&event),
        None => !pass.counters.contains_key(*name),
    };
    let missing = job.counters.iter().filter(is_missing).cloned().collect();
    Ok((output, missing))
}

fn check_no_gaps(pass: &Pass) -> Result<(), Unusable> {
    let mut totals = pass.counters.iter().filter(|(name, _)| !name.contains('['));
    totals.try_for_each(
        |(name, values)| match values.iter().filter(|v| v.is_nan()).count() {
            0 => Ok(()),
            gaps => Err(bad_data(format!(
                "{name} is missing for {gaps} of {}",
                counted(values.len(), "dispatch")
            ))),
        },
    )
}

fn bad_data(reason: String) -> Unusable {
    Unusable {
        outcome: Outcome::BadData,
        reason: printable(&reason).into_owned(),
        advice: None,
    }
}

fn lacking(counters: &[String]) -> Unusable {
    bad_data(format!(
        "the profiler recorded no {}",
        list_some(counters, 4)
    ))
}

/// `trace` holds the kernels that ran, if the profiler listed them.
fn nothing_counted(run: &Run, trace: &Pass) -> Unusable {
    let filter = &run.job.filter;
    let kernels = || trace.kernels.iter().map(String::as_str);
    let is_filtered = !filter.kernels.is_empty() || !filter.launches.is_empty();
    let (reason, advice) = if is_filtered && !trace.dispatches.is_empty() {
        let near: Vec<&str> = filter
            .kernels
            .iter()
            .flat_map(|k| near_matches(k, kernels()))
            .collect();
        let names = match near.is_empty() {
            true => format!("The command ran {}.", list_some(kernels(), 8)),
            false => format!("The nearest names are {}.", list_some(near, 8)),
        };
        let advice = format!("Check -k and -d, which counts each kernel's own launches. {names}");
        (
            "the filter matches no launch",
            printable(&advice).into_owned(),
        )
    } else if is_filtered {
        (
            "the profiler recorded no kernel",
            format!("Check -k and -d. {NO_DATA_ADVICE}"),
        )
    } else {
        ("the profiler recorded no kernel", NO_DATA_ADVICE.to_owned())
    };
    Unusable {
        outcome: Outcome::NoData,
        reason: reason.into(),
        advice: Some(advice),
    }
}
