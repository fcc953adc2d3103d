//! A job's standard input. Passes are only comparable if each reads the same bytes.

use std::fs::File;
use std::io::{self, IsTerminal, PipeWriter, Read, Seek, SeekFrom, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{FileExt, FileTypeExt};
use std::process::Stdio;
use std::sync::{LazyLock, Mutex};
use std::thread;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::retry_on_intr;
use rustix::pipe::{SpliceFlags, fcntl_setpipe_size, tee};
use rustix::termios::{self, OptionalActions, Termios};

use super::signals::unpoisoned;

const PAGE: usize = 4096;

/// Our standard input as a job should get it.
pub fn for_job() -> io::Result<Stdio> {
    let mut stdin = own_stdin()?;
    let kind = stdin.metadata()?.file_type();
    if kind.is_file() {
        // Opened anew, it has a position of its own. We may be allowed only the one we were given.
        let Ok(mut again) = File::open("/proc/self/fd/0") else {
            static START: Mutex<Option<u64>> = Mutex::new(None);
            let start = *unpoisoned(START.lock()).get_or_insert(stdin.stream_position()?);
            stdin.seek(SeekFrom::Start(start))?;
            return Ok(stdin.into());
        };
        again.seek(SeekFrom::Start(stdin.stream_position()?))?;
        Ok(again.into())
    } else if let Some(spool) = kind.is_fifo().then(|| SPOOL.as_ref()).flatten() {
        let (reader, writer) = io::pipe()?;
        fcntl_setpipe_size(&writer, PAGE)?;
        thread::Builder::new().spawn(|| spool.feed(writer))?;
        Ok(reader.into())
    } else if stdin.is_terminal() && !in_foreground() {
        Ok(Stdio::null())
    } else {
        Ok(Stdio::inherit())
    }
}

fn own_stdin() -> io::Result<File> {
    Ok(io::stdin().as_fd().try_clone_to_owned()?.into())
}

fn in_foreground() -> bool {
    // In a container, a group that began outside has the id 0, which rustix does not allow.
    // SAFETY: both calls only return a number.
    unsafe { libc::tcgetpgrp(libc::STDIN_FILENO) == libc::getpgrp() }
}

/// Puts the terminal's modes back when dropped, as a killed job cannot.
pub struct TerminalModes(Termios);

impl TerminalModes {
    pub fn save() -> Option<Self> {
        let modes = in_foreground().then(|| termios::tcgetattr(io::stdin()).ok());
        modes.flatten().map(Self)
    }
}

impl Drop for TerminalModes {
    fn drop(&mut self) {
        if in_foreground() {
            let _ = termios::tcsetattr(io::stdin(), OptionalActions::Now, &self.0);
        }
    }
}

static SPOOL: LazyLock<Option<Spool>> = LazyLock::new(|| {
    Some(Spool {
        copy: tempfile::tempfile().ok()?,
        peeked: Mutex::new(0),
    })
});

/// A copy of as much of a piped standard input as any job has asked for.
///
/// The last page is only peeked at, so a job that reads nothing takes nothing away from a
/// surrounding `while read` loop.
struct Spool {
    copy: File,
    /// The bytes at the end of the copy that are still in the pipe too.
    peeked: Mutex<usize>,
}

impl Spool {
    fn feed(&self, mut job: PipeWriter) -> io::Result<()> {
        let (mut page, mut position) = ([0; PAGE], 0);
        loop {
            // A pipe of one page is writable only when the job has read it all.
            let mut emptied = [PollFd::new(&job, PollFlags::OUT)];
            retry_on_intr(|| poll(&mut emptied, None))?;
            if emptied[0].revents().contains(PollFlags::ERR) {
                return Ok(());
            }
            if self.copy.metadata()?.len() == position {
                self.extend(position)?;
            }
            match self.copy.read_at(&mut page, position)? {
                0 => return Ok(()),
                count => {
                    job.write_all(&page[..count])?;
                    position += count as u64;
                }
            }
        }
    }

    /// Waits for the input after `length`, unless another job has fetched it meanwhile.
    fn extend(&self, length: u64) -> io::Result<()> {
        let mut peeked = unpoisoned(self.peeked.lock());
        if self.copy.metadata()?.len() > length {
            return Ok(());
        }
        let (mut stdin, mut page) = (own_stdin()?, [0; PAGE]);
        stdin.read_exact(&mut page[..std::mem::take(&mut *peeked)])?;
        retry_on_intr(|| poll(&mut [PollFd::new(&stdin, PollFlags::IN)], None))?;
        let (mut reader, writer) = io::pipe()?;
        let count = retry_on_intr(|| tee(&stdin, &writer, PAGE, SpliceFlags::empty()))?;
        reader.read_exact(&mut page[..count])?;
        self.copy.write_all_at(&page[..count], length)?;
        *peeked = count;
        Ok(())
    }
}
