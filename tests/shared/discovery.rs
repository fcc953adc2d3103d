//! Finding GPUs in the KFD topologies of real machines.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use tempfile::TempDir;

use crate::support::{Finished, finish, rcompute, shared_path};

const NODES: &str = "class/kfd/kfd/topology/nodes";

fn link(sysfs: &TempDir, place: &str, recorded: &str) {
    let place = sysfs.path().join(place);
    fs::create_dir_all(place.parent().unwrap()).unwrap();
    let recorded = shared_path(&format!("recordings/kfd-topology/{recorded}"));
    symlink(recorded, place).unwrap();
}

fn specs_in(sysfs: &Path, environment: &[(&str, &str)]) -> Finished {
    let mut command = rcompute(sysfs);
    command
        .env("RCOMPUTE_SYSFS", sysfs)
        .envs(environment.iter().copied());
    finish(command.arg("--specs"))
}

fn specs(nodes: &str, environment: &[(&str, &str)]) -> Finished {
    let sysfs = TempDir::new().unwrap();
    link(&sysfs, NODES, nodes);
    specs_in(sysfs.path(), environment)
}

/// What follows `name` in each line that starts with it: one for each GPU.
fn values<'a>(specs: &'a Finished, name: &str) -> Vec<&'a str> {
    let rows = specs
        .stdout
        .lines()
        .filter_map(|line| line.trim().split_once(' '));
    rows.filter(|(key, _)| *key == name)
        .map(|(_, value)| value.trim())
        .collect()
}

#[test]
fn eight_mi210_cards_are_found_and_the_cpus_are_not() {
    let found = specs("topo-mi210-xgmi-pcie/nodes", &[]).prints("GPU 7: MI210 (gfx90a)");
    assert_eq!(values(&found, "cu_per_gpu"), ["104"; 8]);
    assert_eq!(values(&found, "peak_hbm"), ["1.64 TB/s"; 8]);
}

#[test]
fn each_compute_partition_is_a_gpu_with_one_xcd() {
    let found = specs("topo-mi300-cpx/topology/nodes", &[]).prints("GPU 62: MI300X (gfx942)");
    assert_eq!(values(&found, "cu_per_gpu"), ["38"; 63]);
    assert_eq!(values(&found, "total_l2_chan"), ["16"; 63]);
    let nodes: Vec<String> = (2..65).map(|node: u32| node.to_string()).collect();
    assert_eq!(values(&found, "kfd_node"), nodes);
}

#[test]
fn cache_sizes_come_from_the_data_caches() {
    let sysfs = TempDir::new().unwrap();
    for (name, topology) in [
        ("properties", "topology-parsing-mi308"),
        ("caches", "topology-parsing-mi308-node2-caches"),
    ] {
        link(
            &sysfs,
            &format!("{NODES}/2/{name}"),
            &format!("{topology}/topology/nodes/2/{name}"),
        );
    }
    let found = specs_in(sysfs.path(), &[]).prints("GPU 0: MI308X (gfx942)");
    assert_eq!(
        [values(&found, "gpu_l1"), values(&found, "gpu_l2")],
        [["32"], ["4096"]]
    );
}

#[test]
fn the_visibility_variables_choose_and_order_the_gpus() {
    let nodes = "topology-parsing-mi308/topology/nodes";
    assert_eq!(values(&specs(nodes, &[]), "max_sclk"), ["1420"; 32]);
    let chosen = [
        ("ROCR_VISIBLE_DEVICES", "31,4,0"),
        ("HIP_VISIBLE_DEVICES", "1,0"),
    ];
    assert_eq!(values(&specs(nodes, &chosen), "kfd_node"), ["6", "33"]);
    specs(nodes, &[("ROCR_VISIBLE_DEVICES", "")])
        .exits(1)
        .complains("no GPU");
}

#[test]
fn a_gpu_too_old_to_name_its_architecture_still_shows_its_figures() {
    let found = specs("topology-parsing/topology/nodes", &[]).exits(0);
    assert_eq!(values(&found, "cu_per_gpu"), ["64"; 2]);
    assert_eq!(values(&found, "peak_hbm"), [""; 0]);
}
