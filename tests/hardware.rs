//! The built binary on a real H100 or H200, with the programs in `workloads/known-work`:
//! `cargo test --test hardware -- --test-threads 1 --nocapture`. It needs nvcc, cuBLAS and ncu.

mod support;

use std::fs;
use std::process::Command;

use serde_json::Value;
use support::{Finished, analyze_json, assert_close, finish, kernel, metric, project_path};
use tempfile::TempDir;

/// A folder that holds one compiled program and its last recording.
struct Workload(TempDir);

impl Workload {
    fn build(source: &str, libraries: &[&str]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut nvcc = Command::new("nvcc");
        nvcc.args(["-O3", "-arch=sm_90", "-o", "program"])
            .current_dir(&folder);
        nvcc.arg(project_path("workloads/known-work").join(source));
        finish(nvcc.args(libraries)).exits(0);
        Self(folder)
    }

    fn profile(&self, flags: &[&str], arguments: &[&str]) -> Finished {
        let mut command = Command::new(env!("CARGO_BIN_EXE_rcompute"));
        command.args(["profile", "-n", "test", "-p", "recording", "--overwrite"]);
        command
            .args(flags)
            .args(["--", "./program"])
            .args(arguments);
        let finished = finish(command.current_dir(&self.0));
        println!(
            "{flags:?} {arguments:?}: {:?}\n{}",
            finished.status, finished.stderr
        );
        finished
    }

    fn manifest(&self) -> Value {
        let text = fs::read(self.0.path().join("recording/manifest.json")).unwrap();
        serde_json::from_slice(&text).unwrap()
    }

    fn report(&self) -> Value {
        analyze_json(&self.0.path().join("recording"), &["--per-kernel"])
    }
}

#[test]
fn known_kernels_read_their_exact_operations_and_their_bytes_within_5_percent() {
    let known = Workload::build("known.cu", &[]);
    known.profile(&[], &[]).exits(0);
    let report = known.report();
    let expected = csv::Reader::from_path(project_path("workloads/known-work/expected.csv"));
    for row in expected.unwrap().deserialize() {
        let (name, quantity, per_launch): (String, String, f64) = row.unwrap();
        let roofline = &kernel(&report, &name)["roofline"];
        let (read, tolerance) = match roofline["ops"].get(&quantity) {
            Some(operations) => (operations, 0.0),
            None => (&roofline["bytes"][&quantity], 0.05),
        };
        println!("{name} {quantity}: {read} for {}", 3.0 * per_launch);
        assert_close(read, 3.0 * per_launch, tolerance);
    }
    let streaming = kernel(&report, "triad");
    assert_eq!(streaming["roofline"]["bound"], "hbm");
    assert_eq!(metric(streaming, "l1_hit_rate")["avg"], 0);
}

#[test]
fn filters_and_sampling_choose_the_launches() {
    let known = Workload::build("known.cu", &[]);
    let flags = [
        "--roof-only",
        "--max-launches",
        "2",
        "-k",
        "fma_chain<float, 1024>",
    ];
    known.profile(&flags, &[]).exits(0);
    let report = known.report();
    let chain = kernel(&report, "fma_chain<float");
    assert_eq!([&chain["dispatches"], &chain["counted_dispatches"]], [3, 2]);
    known
        .profile(&["-k", "triat"], &[])
        .exits(1)
        .complains("triad");
}

#[test]
fn real_failures_get_their_outcome_and_leave_the_gpu_usable() {
    let (failing, known) = (
        Workload::build("fail.cu", &[]),
        Workload::build("known.cu", &[]),
    );
    let flags = ["--roof-only", "--retries", "0", "--pass-timeout", "8"];
    for (how, outcome, status) in [
        ("illegal-address", "gpu_memory_fault", 1),
        ("abort", "abort", 1),
        ("abort-at-start", "abort", 1),
        ("crash-at-exit", "crash_at_exit", 3),
        // The kernels before the endless one are kept, as a sample.
        ("endless", "hang", 3),
    ] {
        failing.profile(&flags, &[how]).exits(status);
        assert_eq!(
            failing.manifest()["passes"][0]["attempts"][0]["outcome"],
            outcome
        );
        known.profile(&["--roof-only", "-k", "triad"], &[]).exits(0);
    }
}

#[test]
fn measured_roofs_reach_the_libraries_and_the_data_sheet() {
    let yardsticks = Workload::build("yardsticks.cu", &["-lcublas"]);
    let reached = finish(&mut Command::new(yardsticks.0.path().join("program"))).exits(0);
    let mut benchmark = Command::new(env!("CARGO_BIN_EXE_rcompute"));
    let measured = finish(benchmark.args(["profile", "--bench-only"])).exits(0);
    println!("{}{}{}", reached.stdout, measured.stdout, measured.stderr);

    let known = Workload::build("known.cu", &[]);
    known
        .profile(&["--roof-only", "-k", "fma_chain<float"], &[])
        .exits(0);
    let roofs = &known.manifest()["measured_roofs"];
    let share = |roof: &str, of: f64| roofs[roof].as_f64().unwrap() / of;
    assert_eq!(reached.stdout.lines().count(), 2);
    for (roof, rate) in reached
        .stdout
        .lines()
        .filter_map(|line| line.split_once(' '))
    {
        assert!(share(roof, rate.parse().unwrap()) >= 0.95, "{roofs}");
    }
    let data_sheet_f32 = 67_000.0;
    assert!(share("valu_f32", data_sheet_f32) >= 0.9, "{roofs}");
}
