//! A file as a series of blocks that each end with a whole record.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use memchr::{memchr, memchr2, memrchr};

use super::MAX_LINE_BYTES;
use super::record::{Dialect, Fields, Shape};
use super::source::{self, Source};
use crate::error::{Error, Result};

/// Small enough to stay in a core's cache between being read and being parsed.
pub const BLOCK_BYTES: usize = 1 << 20;
const HEAD_BYTES: usize = 128 << 10;

pub struct Blocks {
    path: PathBuf,
    source: Source,
    /// Read from the file, but not yet handed out.
    pending: Vec<u8>,
    at_end: bool,
}

impl Blocks {
    pub fn open(path: &Path) -> Result<Self> {
        let mut blocks = Self {
            path: path.to_owned(),
            source: Source::open(path)?,
            pending: Vec::new(),
            at_end: false,
        };
        // A byte past the first line end tells a lone carriage return from that of CRLF.
        while memchr2(b'\n', b'\r', &blocks.pending).is_none_or(|i| i + 1 == blocks.pending.len())
            && blocks
                .extend_head()
                .map_err(|error| placed(error, path, 1))?
        {}
        if memchr(b'\n', &blocks.pending).is_none() {
            source::replace_carriage_returns(&mut blocks.pending);
            blocks.source.end_lines_at_carriage_returns();
        }
        Ok(blocks)
    }

    /// The whole lines that have been read but not handed out.
    pub fn head(&self) -> &[u8] {
        if self.at_end {
            return &self.pending;
        }
        &self.pending[..memrchr(b'\n', &self.pending).map_or(0, |end| end + 1)]
    }

    /// Reads on, and says whether there was more.
    pub fn extend_head(&mut self) -> Result<bool> {
        if self.at_end {
            return Ok(false);
        }
        let mut head = std::mem::take(&mut self.pending);
        let more = head.len().clamp(HEAD_BYTES, BLOCK_BYTES);
        self.read_more(&mut head, more)?;
        self.pending = head;
        Ok(true)
    }

    pub fn skip(&mut self, bytes: usize) {
        self.pending.drain(..bytes);
    }

    pub fn position(&self) -> u64 {
        self.source.position()
    }

    /// Replaces `block` with the next one, which is empty at the end of the file.
    pub fn next(&mut self, dialect: &Dialect, block: &mut Vec<u8>) -> Result<()> {
        // The buffer keeps its length between calls, so that it is not zeroed again.
        let carried = self.pending.len();
        block.resize(carried + if self.at_end { 0 } else { BLOCK_BYTES }, 0);
        block[..carried].copy_from_slice(&self.pending);
        self.pending.clear();
        self.fill(block, carried)?;
        while !self.at_end {
            if let Some(end) = end_of_last_record(block, dialect) {
                self.pending.extend_from_slice(&block[end..]);
                block.truncate(end);
                break;
            }
            self.read_more(block, BLOCK_BYTES)?;
        }
        Ok(())
    }

    fn read_more(&mut self, buffer: &mut Vec<u8>, bytes: usize) -> Result<()> {
        let filled = buffer.len();
        if filled - memrchr(b'\n', buffer).unwrap_or(0) > MAX_LINE_BYTES {
            let limit = MAX_LINE_BYTES >> 20;
            let cause = format!("the line is longer than the limit of {limit} MiB");
            return Err(Error::new(cause, "Check that the file is a CSV table."));
        }
        buffer.resize(filled + bytes, 0);
        self.fill(buffer, filled)
    }

    /// Fills `buffer` from `filled` on, and shortens it where the file ends.
    fn fill(&mut self, buffer: &mut Vec<u8>, mut filled: usize) -> Result<()> {
        while filled < buffer.len() && !self.at_end {
            match self.source.read(&mut buffer[filled..]) {
                Ok(0) => self.at_end = true,
                Ok(count) => filled += count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(source::unreadable(&error, &self.path)),
            }
        }
        buffer.truncate(filled);
        Ok(())
    }
}

/// Gives an error that has no place yet this one.
pub fn placed(error: Error, path: &Path, line: usize) -> Error {
    match error.place {
        Some(_) => error,
        None => error.at_line(path, line),
    }
}

/// A line break inside a quoted text ends no record, so a doubtful last line is settled by
/// walking the block from its start.
fn end_of_last_record(block: &[u8], dialect: &Dialect) -> Option<usize> {
    let lines = &block[..=memrchr(b'\n', block)?];
    let last_line = memrchr(b'\n', &lines[..lines.len() - 1]).map_or(0, |end| end + 1);
    let mut fields = Fields::default();
    if dialect.next_record(&lines[last_line..], &mut fields).shape == Shape::Row {
        return Some(lines.len());
    }
    let mut end = 0;
    while end < lines.len() {
        let record = dialect.next_record(&lines[end..], &mut fields);
        if !matches!(record.shape, Shape::Row | Shape::Filler) {
            // At the start of a block it is wrong for good, which its parser will report.
            return Some(if end == 0 { lines.len() } else { end });
        }
        end += record.length;
    }
    Some(end)
}
