//! Lists, explanations, help, and users' own metric files.

use std::fs;

use tempfile::TempDir;

use crate::support::invented::{launch, merged};
use crate::support::{analyze_json, metric, run};

fn config_folder(metrics: &str) -> (TempDir, String) {
    let folder = TempDir::new().unwrap();
    fs::create_dir(folder.path().join("metrics")).unwrap();
    fs::write(folder.path().join("metrics/mine.yaml"), metrics).unwrap();
    let path = folder.path().to_str().unwrap().to_owned();
    (folder, path)
}

#[test]
fn lists_follow_the_architecture() {
    let line_of = |arch: &str, key: &str| {
        let list = run(["analyze", "--list-metrics", arch]).exits(0).stdout;
        let line = list
            .lines()
            .find(|line| line.split_whitespace().any(|word| word == key));
        line.unwrap().split_whitespace().next().unwrap().to_owned()
    };
    assert_eq!(line_of("gfx942", "ipc"), "2.1.15");
    assert_eq!(line_of("gfx90a", "ipc"), "2.1.14");
    run(["--list-blocks", "gfx950"])
        .exits(0)
        .prints("l2_per_channel");
    assert_ne!(
        run(["--list-metrics", "gfx94"]).complains("gfx942").status,
        Some(0)
    );
}

#[test]
fn explain_gives_formula_and_counters_by_key_or_id() {
    let by_key = run(["explain", "l2_hit_rate"])
        .exits(0)
        .prints("TCC_HIT_sum, TCC_MISS_sum");
    assert_eq!(
        run(["explain", "2.1.21", "--soc", "gfx942"])
            .exits(0)
            .stdout,
        by_key.stdout
    );
    run(["explain", "18.2.7"]).exits(0).prints("TCC_HIT[ch]");
    run(["explain", "l2_hit_rat"])
        .exits(2)
        .complains("Did you mean l2_hit_rate");
}

#[test]
fn a_user_can_add_a_metric_and_override_a_built_in_one() {
    let (_folder, path) = config_folder(
        "block: {id: 2}\ntables:\n- id: 1\n  metrics:\n  - {key: l2_hit_rate, value: TCC_HIT_sum}\n\
         - id: 9\n  metrics:\n  - {key: mine, value: 2 * l2_hit_rate + $cu_per_gpu}\n",
    );
    let recording = merged(&[launch("k", 10).with(&[("TCC_HIT_sum", 3.0)])]);
    let report = analyze_json(recording.path(), &["--config-dir", &path]);
    assert_eq!(metric(&report, "2.1.21")["avg"], 3);
    assert_eq!(metric(&report, "2.9.0")["avg"], 310);
}

#[test]
fn a_mistake_in_a_users_file_names_file_metric_and_position() {
    for (value, expected) in [
        (
            "1 + TCC_HITS_sum",
            "`TCC_HITS_sum` is no quantity, metric or counter of gfx942, at column 5",
        ),
        ("(1 + 2", "expected `)`, but the formula ends, at column 7"),
        ("mine + 1", "it uses itself: mine -> mine"),
        ("$cu_per_gp", "Did you mean cu_per_gpu"),
        ("TCC_HIT[ch]", "no channel is meant"),
    ] {
        let (_folder, path) = config_folder(&format!(
            "block: {{id: 30}}\ntables:\n- id: 1\n  metrics:\n  - key: mine\n    value: {value}\n"
        ));
        run(["--list-metrics", "gfx942", "--config-dir", &path])
            .exits(1)
            .complains("mine.yaml: metric mine: ")
            .complains(expected);
    }
    let (_folder, path) = config_folder("block: {id: 30}\ntabels: []\n");
    run(["--list-blocks", "--config-dir", &path])
        .exits(1)
        .complains("tabels")
        .complains("line 2");
}

#[test]
fn help_completions_and_the_manual_know_the_flags() {
    run(["--help"])
        .exits(0)
        .prints("Examples:")
        .prints("Exit status:");
    run(["analyze", "--help"])
        .exits(0)
        .prints("--fail-above 10");
    run(["completions", "bash"]).exits(0).prints("--per-kernel");
    run(["man"])
        .exits(0)
        .prints(".TH rcompute 1")
        .prints("fail\\-above");
    run(["-v"]).exits(0).prints(env!("CARGO_PKG_VERSION"));
    run(["analyse"]).exits(2).complains("analyze");
}
