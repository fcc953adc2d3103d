use std::env;
use std::path::PathBuf;
use std::process::Command;

const EXIT_MARK: &str = "src/collector/ncu/exit_mark.c";

fn main() {
    // `include_dir!` notices a changed file, but not a new one.
    for path in ["soc", "configs", "src/ceilings/kernels", EXIT_MARK] {
        println!("cargo::rerun-if-changed={path}");
    }
    build_exit_mark();
}

/// A shared library of a few lines, which the binary carries inside it.
fn build_exit_mark() {
    let library =
        PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets it")).join("exit_mark.so");
    // The variable may hold a wrapper or flags, as in "ccache gcc".
    let compiler = env::var("CC").unwrap_or_default();
    let mut words = compiler.split_whitespace();
    let status = Command::new(words.next().unwrap_or("cc"))
        .args(words)
        .args(["-shared", "-fPIC", "-Os", "-s", EXIT_MARK, "-o"])
        .arg(library)
        .status()
        .expect("building rcompute needs a C compiler: install cc, or set CC");
    assert!(status.success(), "the C compiler failed on {EXIT_MARK}");
}
