//! Every metric of rocprof-compute 3.3 is here, under its id and its name.

use std::collections::HashSet;

use serde_json::Value;

use crate::expected::{assert_none, report, rows_by};

const RECORDINGS: [(&str, &str); 4] = [
    ("gfx908", "vcopy-mi100"),
    ("gfx90a", "vcopy-mi200"),
    ("gfx942", "vcopy-mi300x"),
    ("gfx950", "vcopy-mi350"),
];

fn metrics(workload: &str) -> Vec<Value> {
    report(workload, &[])["metrics"].as_array().unwrap().clone()
}

#[test]
fn every_id_has_its_name_on_every_architecture() {
    let catalogue = rows_by("catalogue.csv", ["arch"]);
    assert_eq!(catalogue.len(), RECORDINGS.len());
    let mut mismatches = Vec::new();
    for (arch, workload) in RECORDINGS {
        let metrics = metrics(workload);
        for row in &catalogue[&[arch.to_owned()]] {
            let (id, name) = (&row["metric_id"], &row["metric"]);
            let ours = metrics.iter().find(|metric| metric["id"] == *id);
            let ours = ours.map(|metric| &metric["name"]);
            if ours.is_none_or(|ours| ours != name) {
                mismatches.push(format!("{arch} {id}: {ours:?} for {name}"));
            }
        }
    }
    assert_none(&mismatches);
}

#[test]
fn every_metric_has_its_own_key_a_unit_and_a_value_or_a_reason() {
    for (_, workload) in RECORDINGS {
        let mut keys = HashSet::new();
        for metric in metrics(workload) {
            assert!(keys.insert(metric["key"].to_string()), "{metric}");
            assert_ne!(metric["unit"], "", "{metric}");
            assert_ne!(
                metric["avg"].is_null(),
                metric["missing"].is_null(),
                "{metric}"
            );
        }
    }
}
