//! The number of threads changes no result.

use crate::support::invented::{Launch, in_passes, launch};
use crate::support::{finish, rcompute};

/// Enough for several blocks of rows, with sums that depend on the order of their terms.
fn pass(seed: u64, counted: fn(Launch, f64) -> Launch) -> Vec<Launch> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..10_000)
        .map(|index| {
            let launch = launch(&format!("kernel{}", index % 7), random.u64(20_000..40_000));
            counted(launch, random.f64() * 1e7)
        })
        .collect()
}

#[test]
fn one_thread_and_many_give_the_same_bytes() {
    let mut second = pass(2, Launch::computing);
    second.insert(3, second[5].clone());
    let recording = in_passes(&[pass(1, Launch::reading), second]);
    let [one, many] = ["1", "7"].map(|threads| {
        let mut command = rcompute(recording.path());
        command.args([
            "analyze",
            "-p",
            ".",
            "--per-kernel",
            "--output-format",
            "json",
        ]);
        command.envs([
            ("RAYON_NUM_THREADS", threads),
            ("POLARS_MAX_THREADS", threads),
        ]);
        finish(&mut command)
            .exits(0)
            .prints("1 of 10001 dispatches unmatched")
            .stdout
    });
    assert!(one == many);
}
