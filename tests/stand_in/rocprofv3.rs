//! A stand-in for `rocprofv3`, so that the driver can be tested without an AMD GPU.
//!
//! It follows the source of ROCm 6.4 and 7.0, traps included, and shares no code with rcompute.
//! It really runs the command, but its launches, counter values and faults come from a scenario:
//! see `scenario.rs`, and `tests/support/stand_in.rs` for writing one.

mod application;
mod counters;
mod formats;
mod launcher;
mod launches;
mod machine;
mod scenario;
mod tool;

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::{env, fs, io, process};

use application::Application;
use launcher::{Settings, fatal};
use launches::Filter;
use scenario::{Effect, Run, SCENARIO_VARIABLE, Scenario};
use tool::Tool;

fn main() -> io::Result<()> {
    let arguments: Vec<OsString> = env::args_os().collect();
    let beside_us = || Path::new(&arguments[0]).with_file_name("scenario.json");
    let path = env::var_os(SCENARIO_VARIABLE).map_or_else(beside_us, PathBuf::from);
    let scenario: Scenario = serde_json::from_slice(&fs::read(&path)?)?;
    let home = path.parent().unwrap_or(&path);

    let mut parts = arguments[1..].splitn(2, |argument| argument == "--");
    let (flags, command) = (parts.next().unwrap_or(&[]), parts.next().unwrap_or(&[]));
    let options = launcher::parse(flags, scenario.release);
    let is_probe = launcher::answer_probe(&options, scenario.release);
    let settings = launcher::settings(options, scenario.release);
    let mut run = describe_run(flags, command, &settings, &scenario)?;
    machine::enter(home, &mut run, &scenario.rules)?;
    match command {
        _ if is_probe => Ok(()),
        [] => fatal("No application provided"),
        _ => profile(&scenario, &settings, &run, command, home),
    }
}

fn describe_run(
    flags: &[OsString],
    command: &[OsString],
    settings: &Settings,
    scenario: &Scenario,
) -> io::Result<Run> {
    let text = |word: &OsString| word.to_string_lossy().into_owned();
    Ok(Run {
        rank: machine::rank(),
        flags: flags.iter().map(text).collect(),
        command: command.iter().cloned().map(OsString::into_vec).collect(),
        counters: settings.counters(),
        folder: env::current_dir()?,
        gpus: machine::visible_gpus(scenario.gpus.len()),
        environment: env::vars_os().map(|(k, v)| (text(&k), text(&v))).collect(),
        preload: settings.text("LD_PRELOAD"),
        ..Run::default()
    })
}

fn profile(
    scenario: &Scenario,
    settings: &Settings,
    run: &Run,
    command: &[OsString],
    home: &Path,
) -> io::Result<()> {
    let effect = |&position: &usize| scenario.rules[position].effect.clone();
    let effects: Vec<Effect> = run.rules.iter().map(effect).collect();
    let filter = Filter::new(settings).unwrap_or_else(|text| abort("config.cpp:139", &text));
    let plan = |kernels| launches::plan(kernels, &effects, &filter);
    let mut tool = Tool {
        scenario,
        settings,
        run,
        effects: &effects,
        counters: Vec::new(),
        launches: scenario
            .processes
            .iter()
            .map(Vec::as_slice)
            .map(plan)
            .collect(),
    };
    if (tool.launches.iter().flatten()).any(|launch| launch.kernel.gpu >= run.gpus.len()) {
        match run.gpus.len() {
            0 => eprintln!("HIP error: no ROCm-capable device is detected"),
            _ => eprintln!("HIP error: invalid device ordinal"),
        }
        process::exit(1);
    }
    tool.find_counters()
        .unwrap_or_else(|text| abort("metrics.cpp:162", &text));

    let spill = tool.spill_file();
    fs::create_dir_all(spill.parent().unwrap_or(&spill))?;
    fs::write(spill, "records")?;
    Application::start(&tool, command)?.live(&home.join("sys"))
}

fn abort(place: &str, text: &str) -> ! {
    tool::log('F', place, text);
    die_of(libc::SIGABRT)
}

/// Leaves no core file.
fn die_of(signal: i32) -> ! {
    use rustix::process::{DumpableBehavior, set_dumpable_behavior};
    let _ = set_dumpable_behavior(DumpableBehavior::NotDumpable);
    let _ = signal_hook::low_level::emulate_default_handler(signal);
    process::exit(128 + signal)
}
