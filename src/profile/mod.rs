//! The driver: passes, retries, diagnosis and resume.
