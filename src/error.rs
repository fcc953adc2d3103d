//! The one error type: where it happened, why, and what the user can do about it.

use std::fmt;
use std::io;
use std::path::Path;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ErrorKind {
    /// The command line asks for something that makes no sense.
    Usage,
    /// Bad input, or something that went wrong on this machine.
    Failure,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Error {
    pub kind: ErrorKind,
    pub place: Option<String>,
    pub cause: String,
    pub advice: String,
}

impl Error {
    pub fn new(cause: impl Into<String>, advice: impl Into<String>) -> Self {
        Self {
            kind: ErrorKind::Failure,
            place: None,
            cause: cause.into(),
            advice: advice.into(),
        }
    }

    pub fn usage(cause: impl Into<String>, advice: impl Into<String>) -> Self {
        Self {
            kind: ErrorKind::Usage,
            ..Self::new(cause, advice)
        }
    }

    pub fn in_file(mut self, path: impl AsRef<Path>) -> Self {
        self.place = Some(path.as_ref().display().to_string());
        self
    }

    pub fn at_line(mut self, path: impl AsRef<Path>, line: usize) -> Self {
        self.place = Some(format!("{}, line {line}", path.as_ref().display()));
        self
    }

    /// `action` completes "cannot …", as in "read it" or "create the folder".
    pub fn io(error: &io::Error, action: &str, path: impl AsRef<Path>) -> Self {
        let advice = match error.kind() {
            io::ErrorKind::NotFound => "Check the path.",
            io::ErrorKind::PermissionDenied => "Check the permissions, or use another path.",
            io::ErrorKind::ReadOnlyFilesystem => "Use a path on a writable file system.",
            io::ErrorKind::StorageFull
            | io::ErrorKind::QuotaExceeded
            | io::ErrorKind::FileTooLarge => "Free some disk space, then try again.",
            _ => "Check the path and its file system, then try again.",
        };
        Self::new(format!("cannot {action}: {error}"), advice).in_file(path)
    }
}

/// The place and the cause; the advice follows on a line of its own where the error is printed.
impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.place {
            Some(place) => write!(f, "{place}: {}", self.cause),
            None => f.write_str(&self.cause),
        }
    }
}

impl std::error::Error for Error {}

pub trait IoContext<T> {
    /// See [`Error::io`].
    fn cannot(self, action: &str, path: impl AsRef<Path>) -> Result<T>;
}

impl<T> IoContext<T> for io::Result<T> {
    fn cannot(self, action: &str, path: impl AsRef<Path>) -> Result<T> {
        self.map_err(|error| Error::io(&error, action, path))
    }
}
