//! A job's log file, of bounded size: its start, its first fatal lines and its end.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use super::lines::plain_text;
use crate::error::{Error, IoContext, Result};

const HEAD_BYTES: usize = 1 << 20;
const TAIL_BYTES: usize = 1 << 20;
/// For the fatal lines that come after the head.
const FATAL_BYTES: usize = 256 << 10;
const LAST_LINES: usize = 20;
const LAST_LINE_CHARACTERS: usize = 500;

#[derive(Default)]
pub struct Log {
    file: Option<(PathBuf, BufWriter<File>)>,
    error: Option<Error>,
    written: usize,
    /// The last bytes of all lines, whether written or not.
    tail: VecDeque<u8>,
    /// The bytes of all lines since the last one that was written.
    unwritten: u64,
}

impl Log {
    pub fn create(path: Option<&Path>) -> Result<Self> {
        let open = |path: &Path| {
            let file = File::create(path).cannot("create the log", path)?;
            Ok((path.to_owned(), BufWriter::new(file)))
        };
        Ok(Self {
            file: path.map(open).transpose()?,
            ..Self::default()
        })
    }

    pub fn add(&mut self, line: &[u8], fatal: bool) {
        self.tail.extend(line);
        self.tail.push_back(b'\n');
        self.unwritten += line.len() as u64 + 1;
        if self.written < HEAD_BYTES + usize::from(fatal) * FATAL_BYTES {
            self.write_last(line.len() + 1);
        }
        if self.tail.len() > 2 * TAIL_BYTES {
            self.tail.drain(..self.tail.len() - TAIL_BYTES);
        }
    }

    pub fn flush(&mut self) {
        self.attempt(|file, _| file.flush());
    }

    /// Returns the last lines, and why the file is incomplete if it is.
    pub fn close(mut self) -> (Vec<String>, Option<Error>) {
        self.write_last(self.unwritten.min(TAIL_BYTES as u64) as usize);
        self.flush();
        let lines = self.tail.make_contiguous().rsplit(|&byte| byte == b'\n');
        let shorten = |line| {
            plain_text(line)
                .chars()
                .take(LAST_LINE_CHARACTERS)
                .collect()
        };
        let mut last: Vec<String> = lines.skip(1).take(LAST_LINES).map(shorten).collect();
        last.reverse();
        (last, self.error)
    }

    /// Writes the last `count` bytes, after a note of those before them that never will be.
    fn write_last(&mut self, count: usize) {
        let skipped = std::mem::take(&mut self.unwritten) - count as u64;
        self.written += count;
        self.attempt(|file, tail| {
            if skipped > 0 {
                writeln!(file, "[rcompute: {skipped} bytes left out of this log]")?;
            }
            let bytes: Vec<u8> = tail.range(tail.len() - count..).copied().collect();
            file.write_all(&bytes)
        });
    }

    /// A full disk costs the log, not the job.
    fn attempt(&mut self, act: impl FnOnce(&mut BufWriter<File>, &VecDeque<u8>) -> io::Result<()>) {
        if let Some((path, file)) = &mut self.file
            && let Err(error) = act(file, &self.tail)
        {
            self.error = Some(Error::io(&error, "write the log", path));
            self.file = None;
        }
    }
}
