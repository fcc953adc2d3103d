//! How long reads tell the caller how far they are.

pub trait Progress: Sync {
    /// Announces bytes that will be read.
    fn expect(&self, bytes: u64);
    /// Reports announced bytes as read.
    fn advance(&self, bytes: u64);
}

pub struct NoProgress;

impl Progress for NoProgress {
    fn expect(&self, _bytes: u64) {}
    fn advance(&self, _bytes: u64) {}
}
