//! The tables in `../shared/expected`, and the recordings that they speak of.

use std::collections::HashMap;

use indexmap::IndexMap;
use serde_json::Value;

use crate::support::{analyze_json, shared_path};

/// By column name.
pub type Row = HashMap<String, String>;

/// The rows of a table, grouped by their values in `columns`.
pub fn rows_by<const N: usize>(file: &str, columns: [&str; N]) -> IndexMap<[String; N], Vec<Row>> {
    let mut reader = csv::Reader::from_path(shared_path(&format!("expected/{file}"))).unwrap();
    let mut groups: IndexMap<_, Vec<Row>> = IndexMap::new();
    for row in reader.deserialize::<Row>().map(Result::unwrap) {
        let key = columns.map(|column| row[column].clone());
        groups.entry(key).or_default().push(row);
    }
    assert!(!groups.is_empty(), "{file} has no rows");
    groups
}

pub fn number(row: &Row, column: &str) -> f64 {
    row[column].parse().unwrap()
}

/// The JSON report of one of `../shared/recordings/workloads`.
pub fn report(workload: &str, flags: &[&str]) -> Value {
    analyze_json(
        &shared_path(&format!("recordings/workloads/{workload}")),
        flags,
    )
}

#[track_caller]
pub fn assert_none(mismatches: &[String]) {
    assert!(
        mismatches.is_empty(),
        "{} rows differ:\n{}",
        mismatches.len(),
        mismatches.join("\n")
    );
}
