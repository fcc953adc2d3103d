//! Writing a file so that it is either whole or absent.

use std::fs::{File, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::error::{IoContext, Result};

/// Starts the name of a file that is still being written.
pub const UNFINISHED_PREFIX: &str = ".rcompute-unfinished-";

/// Replaces `path` with what `write` produces, or leaves it as it was.
pub fn write_atomically(
    path: &Path,
    write: impl FnOnce(&mut BufWriter<&File>) -> io::Result<()>,
) -> Result<()> {
    let folder = match path.parent() {
        Some(folder) if !folder.as_os_str().is_empty() => folder,
        _ => Path::new("."),
    };
    let attempt = || -> io::Result<()> {
        let unfinished = tempfile::Builder::new()
            .prefix(UNFINISHED_PREFIX)
            .permissions(Permissions::from_mode(0o666))
            .tempfile_in(folder)?;
        let mut writer = BufWriter::with_capacity(1 << 16, unfinished.as_file());
        write(&mut writer)?;
        writer.flush()?;
        drop(writer);
        unfinished.as_file().sync_data()?;
        unfinished.persist(path)?;
        Ok(())
    };
    attempt().cannot("write it", path)
}

pub fn write_bytes(path: &Path, bytes: &[u8]) -> Result<()> {
    write_atomically(path, |file| file.write_all(bytes))
}
