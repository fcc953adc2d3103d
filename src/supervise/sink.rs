//! Passing a job's output on, from a thread of its own, so that a blocked terminal holds up nothing.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::thread;
use std::time::{Duration, Instant};

use super::signals::{interrupted, unpoisoned};

/// Of output that waits to be written. Beyond it a slow writer slows the job down.
const MOST_BYTES: usize = 16 << 20;
/// A writer that takes this long over one chunk is blocked, and what doesn't fit is skipped.
const PATIENCE: Duration = Duration::from_secs(1);
const CHUNK_BYTES: usize = 16 << 10;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stream {
    Stdout,
    Stderr,
}

/// Where the output of jobs goes. Dropping it waits until all has been written.
pub struct Sink(Option<Arc<Shared>>);

#[derive(Default)]
struct Shared {
    queue: Mutex<Queue>,
    changed: Condvar,
}

#[derive(Default)]
struct Queue {
    chunks: VecDeque<(Stream, Vec<u8>)>,
    /// Of `chunks`, and of the chunk that is being written.
    bytes: usize,
    writing_since: Option<Instant>,
    closed: bool,
}

impl Queue {
    fn is_blocked(&self) -> bool {
        self.writing_since
            .is_some_and(|since| since.elapsed() > PATIENCE)
    }
}

/// The memory that a queued chunk takes, however short it is.
fn cost(chunk: &[u8]) -> usize {
    chunk.len() + 64
}

impl Sink {
    pub fn new(write: impl FnMut(Stream, &[u8]) + Send + 'static) -> Self {
        let shared = Arc::new(Shared::default());
        let writer = Arc::clone(&shared);
        let started = thread::Builder::new().spawn(move || writer.write_all(write));
        Self(started.is_ok().then_some(shared))
    }

    /// Returns false if the bytes had to be skipped. Unless in a hurry, it first waits for room.
    pub(super) fn offer(&self, stream: Stream, bytes: &[u8], hurry: bool) -> bool {
        let Some(shared) = &self.0 else { return true };
        let began = Instant::now();
        let mut queue = shared.wait_until(|queue| {
            let hopeless = queue.is_blocked() || began.elapsed() > 4 * PATIENCE;
            queue.bytes < MOST_BYTES || hurry || hopeless
        });
        // The margin keeps the last words of a job that is being ended.
        if queue.bytes >= MOST_BYTES + usize::from(hurry) * (1 << 20) {
            return false;
        }
        for chunk in bytes.chunks(CHUNK_BYTES) {
            queue.bytes += cost(chunk);
            queue.chunks.push_back((stream, chunk.to_vec()));
        }
        shared.changed.notify_all();
        true
    }

    /// Gives the writer a moment to catch up, so that what is printed next comes after.
    pub(super) fn settle(&self) {
        let Some(shared) = &self.0 else { return };
        let began = Instant::now();
        let settled = |queue: &Queue| queue.bytes == 0 || queue.is_blocked();
        drop(shared.wait_until(|queue| settled(queue) || began.elapsed() > PATIENCE));
    }
}

impl Drop for Sink {
    fn drop(&mut self) {
        let Some(shared) = &self.0 else { return };
        shared
            .wait_until(|queue| queue.bytes == 0 || interrupted().is_some())
            .closed = true;
        shared.changed.notify_all();
    }
}

impl Shared {
    fn wait_until(&self, ready: impl Fn(&Queue) -> bool) -> MutexGuard<'_, Queue> {
        let mut queue = unpoisoned(self.queue.lock());
        while !ready(&queue) {
            queue = unpoisoned(self.changed.wait_timeout(queue, PATIENCE / 10)).0;
        }
        queue
    }

    fn write_all(&self, mut write: impl FnMut(Stream, &[u8])) {
        let mut queue = unpoisoned(self.queue.lock());
        while !queue.closed {
            let Some((stream, chunk)) = queue.chunks.pop_front() else {
                queue = unpoisoned(self.changed.wait(queue));
                continue;
            };
            queue.writing_since = Some(Instant::now());
            drop(queue);
            write(stream, &chunk);
            queue = unpoisoned(self.queue.lock());
            queue.writing_since = None;
            queue.bytes -= cost(&chunk);
            self.changed.notify_all();
        }
    }
}
