//! The driver: passes, retries, diagnosis and resume.

pub mod doctor;
pub mod node;
