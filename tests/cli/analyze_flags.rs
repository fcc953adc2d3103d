//! Choosing what `analyze` looks at, and where its answer goes.

use std::fs;
use std::process::Stdio;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::invented::{Launch, launch, merged};
use crate::support::{analyze, analyze_json, finish, kernel, metric, rcompute};

fn recording() -> TempDir {
    let hits = |hits: f64| [("TCC_HIT_sum", hits), ("TCC_MISS_sum", 100.0 - hits)];
    merged(&[
        launch("void copy<float>(float*)", 1000)
            .reading(4e6)
            .with(&hits(10.0)),
        launch("gemm(half*)", 9000)
            .reading(8e6)
            .computing(1e9)
            .with(&hits(90.0)),
        Launch {
            gpu: 1,
            ..launch("void copy<float>(float*)", 3000)
                .reading(4e6)
                .with(&hits(20.0))
        },
    ])
}

/// The id and the total time of each kernel.
fn times(flags: &[&str]) -> Value {
    let report = analyze_json(recording().path(), flags);
    let kernels = report["kernels"].as_array().unwrap().iter();
    kernels
        .map(|kernel| json!([kernel["id"], kernel["duration_ns"]]))
        .collect()
}

#[test]
fn filters_choose_dispatches_and_kernels_keep_their_ids() {
    assert_eq!(times(&[]), json!([[0, 9000], [1, 4000]]));
    assert_eq!(times(&["-k", "1"]), json!([[1, 4000]]));
    assert_eq!(times(&["-k", "gem"]), json!([[0, 9000]]));
    assert_eq!(times(&["-d", "0", "2"]), json!([[1, 4000]]));
    assert_eq!(times(&["-d", "> 0"]), json!([[0, 9000], [1, 3000]]));
    assert_eq!(times(&["--gpu-id", "1"]), json!([[1, 3000]]));
}

#[test]
fn a_filter_that_matches_nothing_says_what_there_is() {
    let recording = recording();
    let refused = |flags: &[&str], status| analyze(recording.path(), flags).exits(status);
    refused(&["-k", "gemn"], 1).complains("Did you mean gemm?");
    refused(&["-k", "2"], 1).complains("0 gemm, 1 copy");
    refused(&["-d", "7"], 1).complains("from 0 to 2");
    refused(&["--gpu-id", "5"], 1).complains("Choose from 0, 1");
    refused(&["--ranks", "0"], 1).complains("no ranks");
    refused(&["-k", "0", "-d", "0"], 1).complains("no dispatch passes");
    refused(&["-b", "memchrt"], 2).complains("Did you mean memchart");
    refused(&["-b", "99"], 2).complains("17 l2");
}

#[test]
fn blocks_narrow_the_metrics_by_id_alias_or_key() {
    let ids = |blocks: &str| {
        let report = analyze_json(recording().path(), &["-b", blocks]);
        report["metrics"]
            .as_array()
            .unwrap()
            .iter()
            .map(|m| m["id"].clone())
            .collect::<Value>()
    };
    assert_eq!(ids("ipc,2.1.0"), json!(["2.1.0", "2.1.15"]));
    assert_eq!(ids("lds"), ids("12"));
    assert_eq!(ids("12.1"), json!(["12.1.0", "12.1.1", "12.1.2", "12.1.3"]));
}

#[test]
fn per_kernel_keeps_each_kernels_metrics_apart() {
    let report = analyze_json(recording().path(), &["--per-kernel", "-b", "l2_hit_rate"]);
    assert_eq!(metric(&report, "l2_hit_rate")["avg"], 40);
    assert_eq!(metric(kernel(&report, "copy"), "l2_hit_rate")["avg"], 15);
    assert_eq!(metric(kernel(&report, "gemm"), "l2_hit_rate")["avg"], 90);
}

#[test]
fn sorting_by_dispatch_gives_each_its_own_roofline() {
    let report = analyze_json(recording().path(), &["--sort", "dispatches", "-k", "copy"]);
    let rows = report["dispatches"].as_array().unwrap().iter();
    let rates: Value = rows
        .map(|row| json!([row["id"], row["roofline"]["rates"]["hbm"]]))
        .collect();
    assert_eq!(rates, json!([[0, 4000], [2, 4000.0 / 3.0]]));
}

#[test]
fn a_files_ending_chooses_its_format() {
    let (recording, folder) = (recording(), TempDir::new().unwrap());
    let written = |flags: &[&str], file: &str| {
        let mut command = rcompute(folder.path());
        let run = finish(
            command
                .args(["analyze", "-p"])
                .arg(recording.path())
                .args(flags),
        )
        .exits(0);
        assert_eq!(run.stdout, "");
        fs::read_to_string(folder.path().join(file)).unwrap()
    };
    assert!(written(&["-o", "new/a.json"], "new/a.json").contains("\"schema\": 1"));
    assert!(written(&["-o", "a.log"], "a.log").contains("gemm"));
    assert!(
        written(
            &["--output-format", "csv", "--output-name", "v1.2"],
            "v1.2.csv"
        )
        .contains("2.1.0")
    );
    analyze(recording.path(), &["--plot", "a.pdf"])
        .exits(2)
        .complains(".png or .svg");
}

#[test]
fn no_output_replaces_a_file_of_the_recording() {
    let recording = recording();
    let counters = recording.path().join("pmc_perf.csv");
    let before = fs::read(&counters).unwrap();
    analyze(recording.path(), &["-o", counters.to_str().unwrap()])
        .exits(1)
        .complains("never changes");
    assert_eq!(fs::read(&counters).unwrap(), before);
}

#[test]
fn without_a_path_the_newest_recording_is_named() {
    let folder = TempDir::new().unwrap();
    finish(rcompute(folder.path()).arg("analyze"))
        .exits(1)
        .complains("workloads");
    let home = folder.path().join("workloads/my run");
    fs::create_dir_all(&home).unwrap();
    fs::rename(recording().path(), home.join("MI300X")).unwrap();
    finish(rcompute(folder.path()).arg("analyze"))
        .exits(0)
        .complains("workloads/my run/MI300X")
        .prints("gemm");
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let recording = recording();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = rcompute(recording.path());
    command
        .args(["analyze", "-p", ".", "--all"])
        .stdout(Stdio::from(writer));
    let run = finish(&mut command).exits(0);
    assert!(
        run.stderr.lines().all(|line| line.starts_with("warning: ")),
        "{}",
        run.stderr
    );
}

#[test]
fn an_empty_environment_gives_plain_ascii() {
    let recording = recording();
    let run = finish(
        rcompute(recording.path())
            .env_clear()
            .args(["analyze", "-p", "."]),
    );
    let run = run.exits(0).prints("gemm");
    assert!(
        run.stdout.is_ascii() && !run.stdout.contains('\x1b'),
        "{}",
        run.stdout
    );
}

#[test]
fn flags_that_are_not_offered_name_the_nearest_thing() {
    let recording = recording();
    for (flags, nearest) in [
        (&["--gui"][..], "--output-format html"),
        (&["--tui"], "--output-format html"),
        (&["-g"], "rcompute explain"),
        (&["--output-format", "db"], "--output-format csv"),
        (&["--list-nodes"], "--ranks"),
    ] {
        analyze(recording.path(), flags).exits(2).complains(nearest);
    }
}
