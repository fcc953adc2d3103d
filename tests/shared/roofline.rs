//! Operations, bytes and bounds of real kernels.

use serde_json::Value;

use crate::expected::{assert_none, number, report, rows_by};
use crate::support::{assert_close, kernel};

fn roofline_report(workload: &str) -> Value {
    report(workload, &["-b", "roof"])
}

#[test]
fn every_expected_total_is_matched() {
    let mut mismatches = Vec::new();
    for ([workload], rows) in rows_by("roofline.csv", ["recording"]) {
        let report = roofline_report(&workload);
        let kernels = report["kernels"].as_array().unwrap();
        for row in rows {
            let (name, quantity) = (&row["kernel"], row["quantity"].as_str());
            let kernel = kernels.iter().find(|kernel| kernel["name"] == *name);
            let kernel = kernel.unwrap_or_else(|| panic!("{workload} has no kernel {name}"));
            let total = number(&row, "total");
            let (ours, tolerance) = match quantity.split_once('.') {
                Some((side, key)) => (&kernel["roofline"][side][key], total * 1e-6),
                None if quantity == "dispatches" => (&kernel[quantity], 0.0),
                None => (&kernel[quantity], kernel["dispatches"].as_f64().unwrap()),
            };
            if ours
                .as_f64()
                .is_none_or(|ours| (ours - total).abs() > tolerance)
            {
                mismatches.push(format!("{workload} {name} {quantity}: {ours} for {total}"));
            }
        }
    }
    assert_none(&mismatches);
}

#[test]
fn a_4096_cubed_product_reads_its_exact_operations_and_is_bound_by_the_matrix_cores() {
    let report = roofline_report("mi325x-swizzle");
    let product = kernel(&report, "micro_tk");
    assert_eq!(product["dispatches"], 60);
    let operations = &product["roofline"]["ops"]["matrix_bf16"];
    assert_close(operations, 60.0 * 137_438_953_472.0, 0.0);
    assert_eq!(product["roofline"]["bound"], "matrix_bf16");
}

#[test]
fn a_copy_moves_its_true_bytes_and_is_bound_by_hbm() {
    for workload in ["vcopy-mi200", "vcopy-mi300a", "vcopy-mi300x"] {
        let report = roofline_report(workload);
        let roofline = &kernel(&report, "vecCopy")["roofline"];
        assert_close(&roofline["bytes"]["l2"], 3.0 * 16_777_216.0, 0.0);
        assert_eq!(roofline["bound"], "hbm", "{workload}");
    }
}

#[test]
fn mixbench_climbs_from_the_hbm_roof_to_the_fp64_roof() {
    let report = roofline_report("mi200-mixbench");
    let bound = |name| &kernel(&report, name)["roofline"]["bound"];
    assert_eq!(bound("<double, 256, 8u, 1u>"), "hbm");
    assert_eq!(bound("<double, 256, 8u, 512u>"), "valu_f64");
}

#[test]
fn without_operation_counters_a_compute_kernel_has_no_bound_and_says_why() {
    let report = roofline_report("mi100-mixbench");
    for data_type in ["float", "double", "__half2", "int"] {
        let roofline = &kernel(&report, &format!("<{data_type}, 256, 8u, 512u>"))["roofline"];
        assert_eq!(roofline["bound"], Value::Null, "{data_type}");
        assert!(
            roofline["missing"]
                .as_str()
                .unwrap()
                .contains("no operations")
        );
    }
}

#[test]
fn a_counter_that_was_not_recorded_is_missing_and_not_zero() {
    let without_128_byte_reads = roofline_report("vcopy-mi350");
    let bytes = &without_128_byte_reads["kernels"][0]["roofline"]["bytes"];
    assert_eq!(bytes.get("hbm"), Some(&Value::Null));

    let without_f8 = roofline_report("vcopy-mi300x");
    let ops = &without_f8["kernels"][0]["roofline"]["ops"];
    assert_eq!(ops.get("matrix_f8"), Some(&Value::Null));
    assert_eq!(ops["matrix_f16"], 0.0);
}
