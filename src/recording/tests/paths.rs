//! What `-p` may point at.

use std::fs::File;
use std::time::SystemTime;

use super::*;
use crate::recording::newest;

#[test]
fn a_recording_is_found_from_above_and_from_its_files() {
    let folder = folder_of(&[
        ("workloads/base/MI300X/PMC_PERF.CSV", WIDE),
        ("workloads/base/MI300X/roofline.csv", ROOFLINE),
        (
            "workloads/base/MI300X/perfmon/pmc_perf_0.txt",
            "pmc: SQ_WAVES",
        ),
        ("__MACOSX/workloads/base/MI300X/pmc_perf.csv", ""),
    ]);
    let own = "workloads/base/MI300X";
    for path in [
        "",
        "workloads/base",
        own,
        &format!("{own}/roofline.csv"),
        &format!("{own}/perfmon/pmc_perf_0.txt"),
    ] {
        let (recording, passes) = load(folder.path().join(path)).unwrap();
        assert_eq!(
            (recording.name.as_str(), passes[0].dispatches.len()),
            ("base", 2)
        );
    }
}

#[test]
fn a_file_of_one_pass_opens_all_passes_but_no_other_run() {
    let other = COUNTERS.replace("SQ_WAVES", "SQ_INSTS");
    let folder = folder_of(&[
        ("a/pmc_1/host/1_counter_collection.csv", COUNTERS),
        ("a/pmc_2/host/2_counter_collection.csv", &other),
        ("b/after_counter_collection.csv", COUNTERS),
        ("b/before_counter_collection.csv", COUNTERS),
        ("b/more_counter_collection.csv", &other),
    ]);
    let labels = |path| -> Vec<String> {
        load(folder.path().join(path))
            .unwrap()
            .1
            .into_iter()
            .map(|pass| pass.label)
            .collect()
    };
    assert_eq!(
        labels("a/pmc_2/host/2_counter_collection.csv"),
        ["pmc_1", "pmc_2"]
    );
    assert_eq!(
        labels("b/before_counter_collection.csv"),
        ["before", "more"]
    );
}

#[test]
fn a_renamed_copy_is_read_in_place_of_its_neighbour() {
    let edited = WIDE.replace(",16384,", ",5,");
    let folder = folder_of(&[
        ("pmc_perf.csv", WIDE),
        ("pmc_perf (copy).csv", &edited),
        ("sysinfo.csv", SYSINFO),
    ]);
    let (recording, passes) = load(folder.path().join("pmc_perf (copy).csv")).unwrap();
    assert_eq!(
        (
            recording.device.arch.as_str(),
            passes[0].counters["SQ_WAVES"][0]
        ),
        ("gfx942", 5.0)
    );
}

#[test]
fn several_recordings_are_listed_and_the_newest_can_be_found() {
    // Sizes, not ranks.
    let folder = folder_of(&[
        ("256/MI300X/pmc_perf.csv", WIDE),
        ("512/MI300X/pmc_perf.csv", WIDE),
    ]);
    assert_refused(&folder, "holds 2 recordings");
    assert_refused(&folder, "512/MI300X");
    let older = File::open(folder.path().join("512/MI300X/pmc_perf.csv")).unwrap();
    older.set_modified(SystemTime::UNIX_EPOCH).unwrap();
    assert_eq!(
        newest(folder.path()).unwrap(),
        folder.path().join("256/MI300X")
    );
}

#[test]
fn a_loop_of_links_ends_and_a_pipe_is_not_waited_for() {
    let folder = folder_of(&[("a/notes.txt", "")]);
    std::os::unix::fs::symlink("..", folder.path().join("a/up")).unwrap();
    assert_refused(&folder, "no recording in or below");
    let pipe = folder.path().join("pmc_perf.csv");
    rustix::fs::mkfifoat(rustix::fs::CWD, &pipe, rustix::fs::Mode::RWXU).unwrap();
    assert_refused(&folder, "not a regular file");
}

#[test]
fn rocprofv3_s_output_is_named_after_its_folder_and_not_its_host() {
    let folder = folder_of(&[("tuned/node7/77_counter_collection.csv", COUNTERS)]);
    assert_eq!(load(&folder).unwrap().0.name, "tuned");
}

#[test]
fn a_table_saved_as_text_is_found_and_a_workbook_is_refused() {
    let folder = folder_of(&[("pmc_perf.txt", WIDE), ("pmc_perf.xlsx", "PK")]);
    assert_eq!(load(&folder).unwrap().1[0].label, "pmc_perf.txt");
    assert_refused(folder.path().join("pmc_perf.xlsx"), "save it as CSV");
}

#[test]
fn an_ncu_file_brings_only_the_neighbours_that_add_to_it() {
    let file = |kernel: &str, metric: &str| {
        format!(
            "==PROF== Connected to process 1\n\
             ID,Process ID,Process Name,Host Name,Kernel Name,Block Size,Grid Size,Device,CC,\
             Metric Name,Metric Unit,Metric Value\n\
             0,1,app,host,{kernel},\"(64, 1, 1)\",\"(2, 1, 1)\",0,9.0,{metric},byte,\"1,024\"\n"
        )
    };
    let folder = folder_of(&[
        ("again.csv", file("f", "dram__bytes_read.sum")),
        ("other.csv", file("g", "lts__t_bytes.sum")),
        ("read.csv", file("f", "dram__bytes_read.sum")),
        ("write.csv", file("f", "dram__bytes_write.sum")),
        ("notes.csv", "a,b\n".to_owned()),
    ]);
    let (_, passes) = load(folder.path().join("read.csv")).unwrap();
    let labels: Vec<&str> = passes.iter().map(|pass| pass.label.as_str()).collect();
    assert_eq!(labels, ["read.csv", "write.csv"]);
    assert_eq!(passes[1].counters["dram__bytes_write.sum"], [1024.0]);
    assert_refused(folder.path().join("notes.csv"), "holds no counters");
}
