//! A real MPI program of four ranks, started once for each pass.

use std::fs;
use std::process::Command;

use crate::profiling;
use crate::support::stand_in::*;
use crate::support::{Finished, analyze_json, assert_close, finish, kernel, project_path};

const MPIRUN: &str = "mpirun --oversubscribe -np 4";
const SRUN: &str = "srun --mpi=pmix -n 4";

fn machine(scenario: &Scenario) -> Machine {
    let machine = Machine::new(scenario);
    let mut compiler = Command::new("mpicc");
    compiler.arg(project_path("tests/cluster/barrier.c"));
    finish(compiler.arg("-o").arg(machine.folder().join("barrier"))).exits(0);
    machine
}

#[track_caller]
fn profile(machine: &Machine, launcher: &str) -> Finished {
    let flags = ["--roof-only", "--no-roof", "--launcher", launcher];
    let mut command = profiling(machine, &flags, &["./barrier", "abort-once"]);
    let finished = finish(command.env_remove("RCOMPUTE_GRACE_SCALE")).exits(0);
    machine.assert_nothing_left();
    finished
}

#[track_caller]
fn assert_each_rank_has_its_own_values(machine: &Machine) {
    let scenario = Scenario::default();
    let (gemm, gpu) = (&scenario.processes[0][0], &scenario.gpus[0]);
    for rank in 0..4 {
        let report = analyze_json(&machine.recording(), &["--ranks", &rank.to_string()]);
        let found = kernel(&report, "gemm");
        let given = |launch| gemm.value("SQ_INSTS_VALU_MFMA_MOPS_BF16", launch, rank, gpu);
        let operations = 512.0 * (0..gemm.launches).map(given).sum::<f64>();
        assert_eq!(found["dispatches"], gemm.launches);
        assert_close(&found["roofline"]["ops"]["matrix_bf16"], operations, 1e-12);
    }
}

#[test]
fn three_passes_keep_the_values_of_four_ranks_apart() {
    for launcher in [MPIRUN, SRUN] {
        let machine = machine(&Scenario::default());
        let output = profile(&machine, launcher).stdout;
        assert_eq!(output.matches("of 4 passed the barrier").count(), 3 * 4);
        assert_each_rank_has_its_own_values(&machine);
    }
}

#[test]
fn a_rank_that_aborts_once_ends_the_blocked_job_and_the_retry_completes() {
    for launcher in [MPIRUN, SRUN] {
        let machine = machine(&Scenario::default());
        fs::write(machine.folder().join("abort-once"), "").unwrap();
        profile(&machine, launcher).complains("rank 2 on localhost");
        let attempts = &machine.manifest()["passes"][0]["attempts"];
        assert_eq!(
            [&attempts[0]["outcome"], &attempts[1]["outcome"]],
            ["abort", "ok"]
        );
        assert_each_rank_has_its_own_values(&machine);
    }
}

#[test]
fn a_rank_that_faults_and_hangs_ends_the_job_too() {
    for launcher in [MPIRUN, SRUN] {
        let when = [When::Rank(1), When::Runs(vec![2])];
        let machine = machine(&Scenario::default().when(when, Effect::memory_fault(3)));
        let log = profile(&machine, launcher)
            .complains("rank 1 on localhost")
            .stderr;
        let attempts = &machine.manifest()["passes"][1]["attempts"];
        assert_eq!(attempts[0]["outcome"], "gpu_memory_fault", "{log}");
        assert_each_rank_has_its_own_values(&machine);
    }
}

#[test]
fn no_rank_outlives_an_rcompute_that_is_killed() {
    for launcher in [MPIRUN, SRUN] {
        let machine = Machine::new(&Scenario::default());
        let flags = ["--roof-only", "--no-roof", "--launcher", launcher];
        let mut command = profiling(&machine, &flags, &["sleep", "600"]);
        let mut rcompute = command.stderr(std::process::Stdio::null()).spawn().unwrap();
        wait_until("every rank runs", || machine.runs().len() == 4);
        rcompute.kill().unwrap();
        rcompute.wait().unwrap();
        machine.assert_nothing_left();
    }
}

#[test]
fn several_passes_under_an_outer_srun_are_refused_with_the_line_to_use() {
    let machine = Machine::new(&Scenario::default());
    let profile = machine.profiling(&["--roof-only"], &["true"]);
    let mut srun = crate::on_cluster(machine.command("srun"));
    srun.args(["-n", "2"])
        .arg(profile.get_program())
        .args(profile.get_args());
    finish(&mut srun)
        .exits(2)
        .complains("--launcher 'srun -n 2'");
    assert!(machine.runs().is_empty());
}

#[test]
fn a_rank_that_loses_its_data_in_one_pass_has_the_pass_run_again() {
    let when = [When::Rank(1), When::Runs(vec![2])];
    let machine = machine(&Scenario::default().when(when, Effect::NoData));
    profile(&machine, MPIRUN).complains("rank 1 recorded kernels in some passes");
    assert_eq!(
        machine.manifest()["passes"][1]["attempts"][0]["outcome"],
        "no_data"
    );
    assert_each_rank_has_its_own_values(&machine);
}
