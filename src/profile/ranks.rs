//! A run as a job of many ranks.
//!
//! The user's launcher starts `rcompute rank ORDER` in place of each rank. That process supervises
//! and judges its own profiler, on its own node, and leaves a report and a Parquet file in a folder
//! of its own. The launch node adds them up.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use serde::{Deserialize, Serialize};

use super::run::{LocalRunner, Observed, PlainPath, Run, Runner, bounded};
use super::verdict::{self, Judged};
use super::watcher::RunWatcher;
use super::{Reporter, Settings, Target, placement};
use crate::collector::{self, Evidence, FaultTexts, Lookup};
use crate::config::Library;
use crate::error::{Error, IoContext, Result};
use crate::recording::import::ProfilerOutput;
use crate::recording::manifest::{Attempt, Fault, Outcome, Reaction, read_json, write_json};
use crate::recording::{Wanted, folder, store};
use crate::soc::{self, Device, Soc};
use crate::supervise::{self, Stop, scaled};

pub const RANK_SUBCOMMAND: &str = "rank";
const ORDER_FILE: &str = "order.json";
const REPORT_FILE: &str = "report.json";
const DATA_FILE: &str = "pass.parquet";
const RANK_PREFIX: &str = "rank-";
/// How long a rank that failed but has its data waits for the others to store theirs.
const STRAGGLER_TIME: Duration = Duration::from_secs(5);

/// The command travels in here, since launchers read some arguments themselves, such as `:`.
#[derive(Clone, Serialize, Deserialize)]
struct Order {
    run: Run,
    device: Device,
    config_dir: Option<PathBuf>,
    ranks: Vec<u32>,
}

#[derive(Serialize, Deserialize)]
struct Report {
    rank: u32,
    profiled: bool,
    attempt: Attempt,
    device: Option<Device>,
    missing: Vec<String>,
}

pub struct JobRunner {
    launcher: Vec<OsString>,
    order: Order,
    texts: FaultTexts,
}

impl JobRunner {
    pub fn new(settings: &Settings, target: &Target, texts: FaultTexts) -> Self {
        let config_dir = settings.library.user_folder();
        Self {
            launcher: settings.launcher.clone(),
            order: Order {
                run: Run::default(),
                device: target.whole_device(),
                config_dir: config_dir.and_then(|folder| std::path::absolute(folder).ok()),
                ranks: settings.ranks.clone(),
            },
            texts,
        }
    }

    /// Adds up the ranks of a job in which none lost its data.
    fn combine(&self, run: &Run, reports: &[Report], mut attempt: Attempt) -> Result<Judged> {
        let mut output = ProfilerOutput::default();
        let mut missing = Vec::new();
        for report in reports.iter().filter(|report| report.profiled) {
            if report.attempt.kept {
                let file = rank_folder(&run.job.output, report.rank).join(DATA_FILE);
                output.pass.append(store::read_pass(&file, &Wanted::All)?);
                output.device = output.device.or_else(|| report.device.clone());
                missing.extend(report.missing.iter().cloned());
                attempt.cut_short |= report.attempt.cut_short;
            } else {
                let warning = format!("rank {} recorded no kernel", report.rank);
                output.pass.warnings.push(warning);
            }
        }
        missing.sort();
        missing.dedup();
        attempt.kept = true;
        Ok(Judged {
            attempt,
            output: Some(output),
            missing,
        })
    }

    /// A rank that should have reported and has not, or was stopped before it had its data.
    fn absent_rank(&self, run: &Run, reports: &[Report]) -> Option<u32> {
        let started = rank_numbers(&run.job.output);
        let last = started
            .iter()
            .chain(&self.order.ranks)
            .max()
            .copied()
            .unwrap_or(0);
        let reported = |rank: &u32| {
            reports
                .iter()
                .any(|r| r.rank == *rank && !r.attempt.interrupted)
        };
        (0..=last).find(|rank| !reported(rank))
    }
}

impl Runner for JobRunner {
    fn profiler(&self) -> String {
        "the profiler of each rank's node".into()
    }

    fn execute(&self, run: &Run, log: Option<&Path>, reporter: &dyn Reporter) -> Result<Observed> {
        // Other nodes can't follow a link in this one's temporary folder.
        let folder = run
            .job
            .output
            .canonicalize()
            .cannot("find it", &run.job.output)?;
        let order = Order {
            run: run.clone(),
            ..self.order.clone()
        };
        write_json(&folder.join(ORDER_FILE), &order)?;
        let own_path = env::current_exe().cannot("find it", "rcompute")?;
        let own_words = [
            own_path.into(),
            RANK_SUBCOMMAND.into(),
            folder.join(ORDER_FILE).into(),
        ];
        let arguments = self.launcher[1..].iter().cloned().chain(own_words);
        let mut process = supervise::Job::new(&self.launcher[0], arguments);
        process.unset("LD_PRELOAD");
        process.remote_ranks = true;
        let mut watcher = RunWatcher::new(Evidence::new(&self.texts), run, None, reporter);
        let ending = supervise::run(&bounded(process, run, log), reporter.sink(), &mut watcher)?;
        let sightings = watcher.evidence.sightings().to_vec();
        Ok(Observed {
            exit: ending.exit,
            ending,
            sightings,
        })
    }

    fn judge(&self, run: &Run, observed: &Observed) -> Judged {
        let whole_job = verdict::judge_log(run, observed);
        let reports = read_reports(&run.job.output);
        let failed =
            |report: &&Report| report.attempt.failed() && report.attempt.outcome != Outcome::NoData;
        let herald = whole_job.fault.as_ref().and_then(|fault| fault.rank);
        let first_failure = reports.iter().filter(failed).min_by_key(|report| {
            (
                report.attempt.kept,
                Some(report.rank) != herald,
                report.attempt.outcome == Outcome::ExitCode,
            )
        });
        let is_whole =
            |report: &Report| report.attempt.kept || !report.profiled || !failed(&report);
        let absent = self.absent_rank(run, &reports);
        let mut attempt = match first_failure {
            _ if matches!(observed.ending.stop, Some(Stop::Interrupted(_))) => {
                return only(whole_job);
            }
            Some(report) if herald.is_none_or(|rank| rank == report.rank) => report.attempt.clone(),
            _ => whole_job.clone(),
        };
        (attempt.seconds, attempt.kept) = (whole_job.seconds, false);
        if let Some(rank) = absent.filter(|_| !attempt.failed()) {
            let advice = "Check --ranks, and that every node sees rcompute and this folder.";
            return only(failure(
                attempt,
                Outcome::NoData,
                format!("rank {rank} left no result"),
                advice,
            ));
        }
        if run.bare || absent.is_some() || !reports.iter().all(is_whole) {
            return only(attempt);
        }
        if !reports.iter().any(|report| report.attempt.kept) {
            let empty = reports
                .iter()
                .find(|report| report.profiled && !attempt.failed());
            return only(empty.map_or(attempt, |report| report.attempt.clone()));
        }
        self.combine(run, &reports, attempt.clone())
            .unwrap_or_else(|error| {
                only(failure(
                    attempt,
                    Outcome::BadData,
                    error.to_string(),
                    &error.advice,
                ))
            })
    }
}

fn only(attempt: Attempt) -> Judged {
    Judged {
        attempt,
        ..Judged::default()
    }
}

fn failure(attempt: Attempt, outcome: Outcome, reason: String, advice: &str) -> Attempt {
    let fault = Fault {
        reason: Some(reason),
        advice: Some(advice.into()),
        ..Fault::default()
    };
    Attempt {
        outcome,
        fault: Some(fault),
        ..attempt
    }
}

fn rank_folder(run_folder: &Path, rank: u32) -> PathBuf {
    run_folder.join(format!("{RANK_PREFIX}{rank}"))
}

/// The ranks that have started, in order.
fn rank_numbers(run_folder: &Path) -> Vec<u32> {
    let names = folder::entry_names(run_folder).unwrap_or_default();
    let number = |name: &String| name.strip_prefix(RANK_PREFIX)?.parse().ok();
    let mut ranks: Vec<u32> = names.iter().filter_map(number).collect();
    ranks.sort_unstable();
    ranks
}

fn read_reports(run_folder: &Path) -> Vec<Report> {
    let report = |rank| read_json(&rank_folder(run_folder, rank).join(REPORT_FILE)).ok();
    rank_numbers(run_folder)
        .into_iter()
        .filter_map(report)
        .collect()
}

/// One rank's share of a run. Returns the status to exit with.
pub fn run_rank(order_file: &Path, reporter: &dyn Reporter) -> Result<u8> {
    let order: Order = read_json(order_file)?;
    let run_folder = order_file.parent().unwrap_or(Path::new("."));
    let (rank, host) = (placement::own_rank().unwrap_or(0), placement::host_name());
    let folder = rank_folder(run_folder, rank);
    fs::create_dir(&folder).map_err(|error| {
        let advice = "The launcher must give each rank its number, as mpirun and srun do.";
        Error::new(
            format!("rank {rank} on {host} has failed to start: {error}"),
            advice,
        )
    })?;
    let herald = format!("rank {rank} on {host} has failed");
    let profiled = order.ranks.is_empty() || order.ranks.contains(&rank);
    let judged =
        profile_rank(order, profiled, &folder, &herald, reporter).unwrap_or_else(|error| {
            let mut attempt = failure(
                Attempt::default(),
                Outcome::NoData,
                error.to_string(),
                &error.advice,
            );
            attempt
                .fault
                .iter_mut()
                .for_each(|fault| fault.then = Reaction::Stop);
            only(Attempt {
                outcome: Outcome::ExitCode,
                ..attempt
            })
        });
    let report = store_rank(judged, rank, host, profiled, &folder)?;
    let attempt = &report.attempt;
    let ended_well =
        attempt.exit_code == Some(0) && matches!(attempt.outcome, Outcome::Ok | Outcome::NoData);
    let has_all = attempt.kept || attempt.outcome == Outcome::Ok;
    if has_all && !ended_well {
        // The launcher would take any end but a clean one as its cue to kill the other ranks.
        wait_for_other_ranks(run_folder);
    }
    if ended_well || attempt.outcome == Outcome::Ok && !attempt.interrupted {
        return Ok(0);
    }
    if !attempt.interrupted {
        reporter.warn(&format!("{herald}: {}", attempt.outcome.words()));
    }
    Ok(attempt
        .exit_code
        .and_then(|code| u8::try_from(code).ok())
        .unwrap_or(1)
        .max(1))
}

fn profile_rank(
    order: Order,
    profiled: bool,
    folder: &Path,
    herald: &str,
    reporter: &dyn Reporter,
) -> Result<Judged> {
    let library = Library::new(order.config_dir.as_deref())?;
    let soc = Soc::load(&library, &order.device.arch)?;
    let output = PlainPath::to(folder)?;
    let mut run = order.run;
    run.bare |= !profiled;
    // The launch node keeps the time for the whole job.
    run.timeout = None;
    run.herald = Some(herald.into());
    run.job.output.clone_from(&output.path);
    let gpus = soc::discover(&library).unwrap_or_default();
    run.job.gpu_nodes = gpus.iter().filter_map(|gpu| gpu.node).collect();
    let lookup = if run.bare {
        Lookup::Assumed
    } else {
        Lookup::Installed
    };
    let runner = LocalRunner {
        collector: collector::for_chip(&soc, &order.device, lookup)?,
        texts: FaultTexts::load(&library, soc.profiler)?,
    };
    let observed = runner.execute(&run, None, reporter)?;
    Ok(runner.judge(&run, &observed))
}

fn store_rank(
    judged: Judged,
    rank: u32,
    host: String,
    profiled: bool,
    folder: &Path,
) -> Result<Report> {
    let Judged {
        mut attempt,
        output,
        missing,
    } = judged;
    if let Some(fault) = &mut attempt.fault {
        (fault.rank, fault.host) = (Some(rank), Some(host));
    }
    let mut device = None;
    if let Some(mut output) = output {
        output
            .pass
            .dispatches
            .iter_mut()
            .for_each(|dispatch| dispatch.rank = Some(rank));
        store::write_pass(&folder.join(DATA_FILE), &output.pass)?;
        device = output.device;
    }
    let report = Report {
        rank,
        profiled,
        attempt,
        device,
        missing,
    };
    write_json(&folder.join(REPORT_FILE), &report)?;
    Ok(report)
}

fn wait_for_other_ranks(run_folder: &Path) {
    let began = Instant::now();
    let has_reported = |rank| rank_folder(run_folder, rank).join(REPORT_FILE).exists();
    while !rank_numbers(run_folder).into_iter().all(has_reported)
        && began.elapsed() < scaled(STRAGGLER_TIME)
        && supervise::interrupted().is_none()
    {
        thread::sleep(Duration::from_millis(50));
    }
}
