//! A recording of each released format still opens, whole. Those in `tests/formats` are never
//! written again: a new format gets a new folder.

use std::fs;

use crate::support::invented::{launch, merged};
use crate::support::{analyze, analyze_json, assert_close, kernel, project_path};

/// A sampled replay of the synthetic sample, whose kernel trace aborted once.
#[test]
fn format_1_opens_with_its_passes_its_trace_and_its_fault() {
    let report = analyze_json(&project_path("tests/formats/1"), &[]);
    assert_eq!(report["device"]["model"], "MI300X");
    assert_eq!(report["provenance"]["data"], "synthetic");
    assert_eq!(report["provenance"]["sampled"], true);
    assert_eq!(report["duration_ns"], 2_837_045);
    assert_eq!(report["kernels"].as_array().unwrap().len(), 6);
    assert!(report["faults"][0].as_str().unwrap().contains("abort"));
    assert_eq!(report["warnings"].as_array().unwrap().len(), 0);

    let gemm = kernel(&report, "gemm_bf16");
    assert_eq!([&gemm["dispatches"], &gemm["counted_dispatches"]], [2, 1]);
    let (operations, counted_ns) = (2.0 * 4096_f64.powi(3), 207_828.0);
    let point = &gemm["roofline"]["point"];
    assert_close(&point["rate"], operations / counted_ns, 1e-12);
    // The bytes come from all three passes.
    for (level, megabytes) in [("hbm", 224), ("l2", 2080), ("l1", 4160), ("lds", 4096)] {
        let bytes = f64::from(megabytes) * f64::from(1 << 20);
        assert_close(&point["intensity"][level], operations / bytes, 1e-12);
    }
}

#[test]
fn a_pass_that_is_missing_or_in_anothers_place_is_named() {
    let (original, copy) = (
        project_path("tests/formats/1"),
        tempfile::tempdir().unwrap(),
    );
    let put = |from: &str, to: &str| fs::copy(original.join(from), copy.path().join(to)).unwrap();
    fs::create_dir(copy.path().join("passes")).unwrap();
    for file in [
        "manifest.json",
        "passes/trace.parquet",
        "passes/pass-01.parquet",
        "passes/pass-03.parquet",
    ] {
        put(file, file);
    }
    analyze(copy.path(), &[])
        .exits(1)
        .complains("pass-02.parquet: the manifest lists this pass");
    put("passes/pass-01.parquet", "passes/pass-02.parquet");
    analyze(copy.path(), &[])
        .exits(1)
        .complains("pass-02.parquet: it holds other counters");
}

#[test]
fn another_programs_manifest_hides_no_recording() {
    let recording = merged(&[launch("k", 100).reading(6400.0)]);
    fs::write(recording.path().join("manifest.json"), r#"{"name": "app"}"#).unwrap();
    assert_eq!(analyze_json(recording.path(), &[])["duration_ns"], 100);
}
