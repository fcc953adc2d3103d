//! The driver: passes, retries, diagnosis and resume.

pub mod node;
