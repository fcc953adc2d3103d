//! The stand-in springs the real profiler's traps. If it didn't, the driver's tests would prove little.

use std::fs;

use crate::support::stand_in::*;
use crate::support::{Finished, finish};

const FLAT: &str = "MY_SQ_LEVEL_WAVES_ACCUM:
  architectures:
    gfx90a/gfx942: {expression: 'accumulate(SQ_LEVEL_WAVES, HIGH_RES)'}
";
const LIST: &str = "rocprofiler-sdk:
  counters:
  - name: MY_SQ_LEVEL_WAVES_ACCUM
    description: x
    definitions: [{architectures: [gfx942], expression: 'accumulate(SQ_LEVEL_WAVES, HIGH_RES)'}]
  - name: TCC_HIT
    description: x
    definitions: [{architectures: [gfx942], block: TCC, event: 17}]
";

fn machine(release: Release) -> Machine {
    let kernel = Kernel::new("k", 3)
        .counter("SQ_LEVEL_WAVES", 5.0)
        .counter("SQ_LEVEL_WAVES_ACCUM", 70.0)
        .counter("TCC_HIT", 8.0);
    let machine = Machine::new(&Scenario::default().release(release).kernels([kernel]));
    fs::write(machine.folder().join("flat"), FLAT).unwrap();
    fs::write(machine.folder().join("list"), LIST).unwrap();
    machine
}

fn rocprofv3(machine: &Machine, line: &str) -> Finished {
    finish(machine.command(machine.rocprofv3()).args(line.split(' ')))
}

/// The values that a run with these flags writes, row by row.
fn values(machine: &Machine, flags: &str) -> Vec<f64> {
    let file = machine.folder().join("0/out_counter_collection.csv");
    let _ = fs::remove_file(&file);
    rocprofv3(
        machine,
        &format!("{flags} --output-format csv -d %rank% -o out -- true"),
    )
    .exits(0);
    let text = fs::read_to_string(file).unwrap_or_default();
    let value = |row: &str| row.rsplit(',').nth(2).unwrap().parse().unwrap();
    text.lines().skip(1).map(value).collect()
}

#[test]
fn wrong_command_lines_are_rejected() {
    let machine = machine(Release::Rocm64);
    for line in [
        "--version",
        "-f csv -- true",
        "--kernel-tr -- true",
        "-d out true",
    ] {
        rocprofv3(&machine, line)
            .exits(2)
            .complains("unrecognized arguments");
    }
    for flag in [
        "--kernel-iteration-range 1:3",
        "--kernel-include-regex (?i)k",
    ] {
        assert_eq!(rocprofv3(&machine, &format!("{flag} -- true")).status, None);
    }
    fs::write(machine.folder().join("big"), "#".repeat(128 << 10)).unwrap();
    rocprofv3(&machine, "-E big -- true")
        .exits(1)
        .complains("Argument list too long");
}

#[test]
fn each_release_ignores_the_others_schema() {
    for (release, own, other) in [
        (Release::Rocm64, "flat", "list"),
        (Release::Rocm70, "list", "flat"),
    ] {
        let machine = machine(release);
        let with = |file| {
            values(
                &machine,
                &format!("-E {file} --pmc MY_SQ_LEVEL_WAVES_ACCUM"),
            )
        };
        assert_eq!((with(own), with(other)), (vec![70.0; 3], vec![]));
    }
}

#[test]
fn a_redefined_counter_doubles_and_a_level_is_summed_with_its_accumulation() {
    let machine = machine(Release::Rocm70);
    let flags = "-E list --kernel-iteration-range [2] --pmc";
    assert_eq!(values(&machine, &format!("{flags} TCC_HIT")), [16.0]);
    let both = format!("{flags} SQ_LEVEL_WAVES MY_SQ_LEVEL_WAVES_ACCUM");
    assert_eq!(values(&machine, &both), [75.0, 75.0]);
}

#[test]
fn rocm_7_writes_a_database_by_default_and_spills_into_the_working_folder() {
    let machine = machine(Release::Rocm70);
    rocprofv3(&machine, "--pmc TCC_HIT_sum -o out -- false").exits(1);
    let database = rusqlite::Connection::open(machine.folder().join("out_results.db")).unwrap();
    let sum = "SELECT SUM(value) FROM counters_collection";
    assert_eq!(database.query_row(sum, [], |row| row.get(0)), Ok(24.0));
    assert!(machine.folder().join(".rocprofv3").is_dir());
}
