//! The time and memory of a whole process, and the two yardsticks.

use std::io::{BufRead, BufReader, Read, Seek};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Instant;
use std::{env, hint, mem};

use polars::prelude::{CsvReadOptions, SerReader};

/// Makes this program the bare read, so that it is measured as `rcompute` is.
pub const BARE_READ_FLAG: &str = "--bare-read";

const RUNS: usize = 5;
/// For a command that takes longer than [`SLOW_SECONDS`].
const RUNS_IF_SLOW: usize = 3;
const SLOW_SECONDS: f64 = 10.0;

#[derive(Debug, Clone, Copy)]
pub struct Usage {
    pub seconds: f64,
    pub cpu_seconds: Option<f64>,
    pub peak_bytes: f64,
    pub disk_bytes: f64,
}

/// The run of median wall time. Every run must succeed.
pub fn median_run(command: &mut Command) -> Usage {
    let mut runs = vec![run_once(command)];
    let count = if runs[0].seconds > SLOW_SECONDS {
        RUNS_IF_SLOW
    } else {
        RUNS
    };
    runs.extend((1..count).map(|_| run_once(command)));
    runs.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
    runs[runs.len() / 2]
}

/// The seconds from the first to the last line of standard error that starts like this.
pub fn median_span(command: &mut Command, start: &str) -> f64 {
    command.stdout(Stdio::null()).stderr(Stdio::piped());
    let mut spans = [(); RUNS].map(|()| {
        let mut child = command.spawn().expect("the command starts");
        let lines = BufReader::new(child.stderr.take().unwrap()).lines();
        let marks = lines
            .map(Result::unwrap)
            .filter(|line| line.starts_with(start));
        let times: Vec<Instant> = marks.map(|_| Instant::now()).collect();
        assert!(child.wait().unwrap().success());
        (times[times.len() - 1] - times[0]).as_secs_f64()
    });
    spans.sort_by(f64::total_cmp);
    spans[RUNS / 2]
}

fn run_once(command: &mut Command) -> Usage {
    let mut log = tempfile::tempfile().unwrap();
    command
        .stdout(Stdio::null())
        .stderr(log.try_clone().unwrap());
    let began = Instant::now();
    let pid = command
        .spawn()
        .map(|child| child.id())
        .expect("the command starts");
    let mut status = 0;
    // SAFETY: rusage is plain numbers, and both pointers are to live locals.
    let usage = unsafe {
        let mut usage: libc::rusage = mem::zeroed();
        assert!(libc::wait4(pid as i32, &mut status, 0, &mut usage) > 0);
        usage
    };
    let seconds = began.elapsed().as_secs_f64();

    let mut complaints = String::new();
    log.rewind().unwrap();
    log.read_to_string(&mut complaints).unwrap();
    assert_eq!(status, 0, "{command:?} failed:\n{complaints}");
    let time = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
    Usage {
        seconds,
        cpu_seconds: Some(time(usage.ru_utime) + time(usage.ru_stime)),
        disk_bytes: usage.ru_inblock as f64 * 512.0,
        peak_bytes: usage.ru_maxrss as f64 * 1024.0,
    }
}

/// Brings the files into the page cache, so that the disk is not what is timed. It takes several
/// reads for large files to displace those of earlier cases.
pub fn cache(files: &[PathBuf]) {
    for _ in 0..10 {
        if run_once(Command::new("cat").args(files)).disk_bytes == 0.0 {
            return;
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Yardsticks {
    pub bare_read: f64,
    pub md5sum: f64,
}

impl Yardsticks {
    /// The bare read goes last, since it may take so much memory that the files leave the cache.
    pub fn of(files: &[PathBuf]) -> Self {
        let md5sum = median_run(Command::new("md5sum").args(files)).seconds;
        let mut bare_read = Command::new(env::current_exe().unwrap());
        let bare_read = median_run(bare_read.arg(BARE_READ_FLAG).args(files)).seconds;
        Self { bare_read, md5sum }
    }
}

/// Each file whole, with polars' default options.
pub fn read_with_polars(files: &[String]) {
    for file in files {
        let reader = CsvReadOptions::default().try_into_reader_with_file_path(Some(file.into()));
        hint::black_box(
            reader
                .and_then(SerReader::finish)
                .expect("polars reads the file"),
        );
    }
}
