//! The built binary under the real Open MPI and Slurm, with the stand-in profiler.
//!
//!     .ci/slurm start && .ci/slurm run cargo test --test cluster; .ci/slurm stop

#[path = "../support/mod.rs"]
mod support;

mod mpi;
mod slurm;

use std::process::Command;

use support::stand_in::Machine;

/// As [`Machine::profiling`], on the cluster.
fn profiling(machine: &Machine, flags: &[&str], command: &[&str]) -> Command {
    on_cluster(machine.profiling(flags, command))
}

fn on_cluster(mut command: Command) -> Command {
    // That is also what keeps the launchers' sockets off this machine's network.
    let configuration = std::env::var_os("SLURM_CONF").expect("these tests need `.ci/slurm run`");
    command
        .env("SLURM_CONF", configuration)
        .env("OMPI_ALLOW_RUN_AS_ROOT", "1")
        .env("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1")
        .env("OMPI_MCA_oob_tcp_if_include", "lo")
        .env("OMPI_MCA_pml", "ob1")
        .env("OMPI_MCA_btl", "self,vader")
        .env("OMPI_MCA_mpi_yield_when_idle", "1");
    command
}
