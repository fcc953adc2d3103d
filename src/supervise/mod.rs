//! Running one process tree to its end, and saying how it ended.
