//! The driver: passes, retries, diagnosis and resume.
//!
//! A [`Target`] is the chip and the plan. A [`Session`] owns a recording's folder and works off
//! its missing passes (`schedule`). Each run is watched (`run`, `watcher`) and judged (`verdict`),
//! here or in every rank of a job (`ranks`), and what came of it is written down (`entry`,
//! `ledger`). A pass that keeps failing goes to `recovery`, which looks for the `cause` and may fall back to
//! `sampling`.

mod cause;
mod closing;
mod destination;
pub mod doctor;
mod entry;
mod export;
mod identity;
mod ledger;
pub mod node;
mod placement;
mod ranks;
mod recovery;
mod run;
mod sampling;
mod schedule;
mod session;
mod settings;
pub mod slurm;
mod target;
mod verdict;
mod watcher;

pub use closing::{Closing, NextStep};
pub use ranks::{RANK_SUBCOMMAND, run_rank};
pub use session::{Role, Session};
pub use settings::{Destination, Existing, MAX_LAUNCH, Reporter, Settings, Step};
pub use target::Target;
