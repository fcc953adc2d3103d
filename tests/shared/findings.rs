//! Findings on real kernels whose faults, or lack of them, are known.

use serde_json::Value;

use crate::expected::report;
use crate::support::{analyze_json, kernel, shared_path};

fn findings(workload: &str, name: &str) -> Vec<Value> {
    let report = report(workload, &["-b", "roof"]);
    kernel(&report, name)["findings"]
        .as_array()
        .unwrap()
        .clone()
}

fn rules(workload: &str, name: &str) -> Vec<Value> {
    (findings(workload, name).iter())
        .map(|finding| finding["rule"].clone())
        .collect()
}

const NOTHING: [&str; 0] = [];

#[test]
fn bank_conflicts_are_found_in_the_transpose_that_has_them() {
    let [finding] = &findings("mi300x-conflict", "transpose")[..] else {
        panic!("not one finding");
    };
    assert_eq!(finding["rule"], "lds_bank_conflicts");
    assert!(finding["message"].as_str().unwrap().contains("15.5 cycles"));
    // The padded transpose takes 5.65 µs where this one takes 6.25.
    assert!((1.1..1.5).contains(&finding["max_speedup"].as_f64().unwrap()));
    assert_eq!(rules("mi300x-no-conflict", "transpose"), NOTHING);
}

#[test]
fn scattered_accesses_are_found_in_the_copy_that_has_them() {
    let [finding] = &findings("mi300x-uncoalesced", "memcpy")[..] else {
        panic!("not one finding");
    };
    assert_eq!(finding["rule"], "uncoalesced_access");
    assert!(
        finding["message"]
            .as_str()
            .unwrap()
            .contains("64 L2 requests")
    );
    // The coalesced copy takes 3.65 µs where this one takes 5.89.
    assert!((1.6..4.0).contains(&finding["max_speedup"].as_f64().unwrap()));
    assert_eq!(rules("mi300x-coalesced", "memcpy"), NOTHING);
}

#[test]
fn a_plain_copy_and_tuned_matrix_products_raise_no_alarm() {
    assert_eq!(rules("vcopy-mi300x", "vecCopy"), NOTHING);
    assert_eq!(rules("mi325x-swizzle", "micro_tk"), NOTHING);
    assert_eq!(rules("mi325x-swizzle", "Cijk_"), NOTHING);
}

#[test]
fn mixbench_is_near_a_roof_at_both_ends() {
    for (iterations, roof) in [(1, "HBM"), (512, "FP64 vector")] {
        let found = findings(
            "mi200-mixbench",
            &format!("<double, 256, 8u, {iterations}u>"),
        );
        let [finding] = &found[..] else {
            panic!("{found:?}");
        };
        assert_eq!(finding["rule"], "near_roof");
        assert!(finding["message"].as_str().unwrap().contains(roof));
    }
}

#[test]
fn a_product_on_the_vector_units_is_pointed_to_the_matrix_cores() {
    assert!(rules("mi200-gemm-sweep", "simt_gemm").contains(&"matrix_cores_unused".into()));
    assert!(!rules("mi200-gemm-sweep", "gemm_xdl").contains(&"matrix_cores_unused".into()));
}

#[test]
fn a_reduction_that_lives_in_scratch_memory_is_found() {
    let found = rules("mi308x-montecarlo", "block_reduce_kernel<false");
    assert_eq!(found, ["scratch_spills"]);
}

#[test]
fn stuck_counters_are_evidence_of_nothing() {
    assert_eq!(rules("mi200-multikernel", "global_atomic"), NOTHING);
}

#[test]
fn a_full_profile_is_not_told_to_collect_more() {
    for workload in [
        "vcopy-mi100",
        "vcopy-mi350",
        "mi200-mixbench",
        "mi325x-swizzle",
    ] {
        assert_eq!(
            report(workload, &["-b", "roof"])["hints"],
            serde_json::json!([]),
            "{workload}"
        );
    }
}

#[test]
fn the_same_rules_serve_an_nvidia_chip() {
    let rule_of = |recording: &str, name: &str| {
        let path = shared_path(&format!("recordings/ncu/{recording}"));
        kernel(&analyze_json(&path, &["-b", "roof"]), name)["findings"][0]["rule"].clone()
    };
    assert_eq!(rule_of("h200-known", "triad"), "near_roof");
    assert_eq!(
        rule_of("h200-llama-bench", "quantize_q8_1"),
        "short_kernels"
    );
}
