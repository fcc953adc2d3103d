//! The built binary, end to end, with no GPU and no file from outside the checkout.

mod doctor;
mod findings;
mod stand_in;
#[path = "../support/mod.rs"]
mod support;

mod analyze_flags;
mod analyze_numbers;
mod comparison;
mod config_files;
mod faults;
mod input_files;
mod input_limits;
mod layering;
mod lookup;
mod metric_passes;
mod metric_passes;
mod outputs;
mod metric_passes;
mod nvidia;
mod parallel;
mod parallel;
mod profile;
mod profile;
mod resume;
mod resume;
mod supervision;
mod supervision;
mod supervision;
mod synthetic;
mod roofs;
mod supervision;
mod synthetic;
mod threads;
