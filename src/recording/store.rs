//! A finished pass as a Parquet file.

use std::path::Path;

use super::{Pass, Wanted};
use crate::error::Result;

/// The file is whole or absent.
pub fn write_pass(_path: &Path, _pass: &Pass) -> Result<()> {
    todo!()
}

/// The caller sets the label and the role.
pub fn read_pass(_path: &Path, _wanted: &Wanted) -> Result<Pass> {
    todo!()
}
