//! Standard output for results, standard error for everything else.

use std::env;
use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use crate::error::{Error, Result};
use crate::progress::Progress;
use crate::text::printable;

/// A read that ends sooner needs no bar.
const BAR_DELAY: Duration = Duration::from_millis(400);

/// A reader that has gone away, as `head` does, is no error.
pub fn print(bytes: &[u8]) -> Result<()> {
    let mut output = io::stdout().lock();
    match output.write_all(bytes).and_then(|()| output.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::io(&error, "write", "standard output"))
        }
        _ => Ok(()),
    }
}

/// Lines on standard error.
pub fn say(text: &str) {
    labelled("", "", text);
}

pub fn warn(text: &str) {
    labelled("warning: ", "1;33", text);
}

pub fn error(error: &Error) {
    let text = format!("{}\n{}", printable(&error.to_string()), error.advice);
    labelled("error: ", "1;31", text.trim_end());
}

fn labelled(label: &str, style: &str, text: &str) {
    let lines: Vec<_> = text.split('\n').map(printable).collect();
    let mut text = lines.join("\n");
    if !has_unicode() {
        text = text.replace('µ', "u");
    }
    let line = match has_colour(&io::stderr()) && !label.is_empty() {
        true => format!("\x1b[{style}m{label}\x1b[0m{text}\n"),
        false => format!("{label}{text}\n"),
    };
    // A lost terminal must not end the work.
    io::stderr().write_all(line.as_bytes()).ok();
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

pub fn has_colour(stream: &impl IsTerminal) -> bool {
    stream.is_terminal()
        && variable("NO_COLOR").is_none()
        && variable("TERM").is_some_and(|term| term != "dumb")
}

pub fn has_unicode() -> bool {
    let locale = ["LC_ALL", "LC_CTYPE", "LANG"]
        .into_iter()
        .find_map(variable);
    locale.is_some_and(|locale| locale.to_lowercase().replace('-', "").contains("utf8"))
}

/// The columns of standard output, if it has an edge.
pub fn width() -> Option<u16> {
    let asked = variable("COLUMNS").and_then(|columns| columns.parse().ok());
    let measured = || Some(rustix::termios::tcgetwinsize(io::stdout()).ok()?.ws_col);
    asked.or_else(measured).filter(|columns| *columns > 0)
}

/// Appears on a terminal once reading has taken a while, and goes when dropped.
pub struct ReadingBar {
    bar: ProgressBar,
    shown_from: Option<Instant>,
}

impl ReadingBar {
    pub fn new(quiet: bool) -> Self {
        let style = ProgressStyle::with_template("Reading {wide_bar} {percent}%, {eta} left")
            .expect("the template is well formed")
            .progress_chars("=> ");
        Self {
            bar: ProgressBar::with_draw_target(Some(0), ProgressDrawTarget::hidden())
                .with_style(style),
            shown_from: (!quiet && io::stderr().is_terminal()).then(|| Instant::now() + BAR_DELAY),
        }
    }
}

impl Progress for ReadingBar {
    fn expect(&self, bytes: u64) {
        self.bar.inc_length(bytes);
    }

    fn advance(&self, bytes: u64) {
        if self.shown_from.is_some_and(|time| Instant::now() > time) && self.bar.is_hidden() {
            self.bar.set_draw_target(ProgressDrawTarget::stderr());
        }
        self.bar.inc(bytes);
    }
}

impl Drop for ReadingBar {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
