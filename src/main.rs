fn main() -> std::process::ExitCode {
    rcompute::run(std::env::args_os())
}
