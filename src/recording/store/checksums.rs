//! Checksums that are verified before polars sees a byte. Without them a flipped bit in a Parquet
//! file reads as another number.
//!
//! The footer's `rcompute.crc32` key holds `crc32:` and then eight hex digits for each of these:
//! the footer (taken with its own digits as zeros), and each column's chunks, in the file's order.

use std::fs::File;
use std::io::{self, Cursor};
use std::ops::Range;
use std::os::unix::fs::FileExt;

use crc32fast::Hasher;
use polars::prelude::*;
use rayon::prelude::*;

use super::damaged;
use crate::error::Result;

const KEY: &str = "rcompute.crc32";
const MARKER: &str = "crc32:";
const DIGITS: usize = 8;
/// A Parquet file ends with the length of its footer and `PAR1`.
const TAIL: usize = 8;
const BLOCK: usize = 1 << 16;

/// Room for the checksums. It must be the footer's last entry, since it is found from the end.
pub fn blank_entry(columns: usize) -> (String, String) {
    let zeros = "0".repeat(DIGITS * (1 + columns));
    (KEY.to_owned(), format!("{MARKER}{zeros}"))
}

/// Completes a file that was written with [`blank_entry`].
pub fn fill_in(file: &mut [u8]) -> PolarsResult<()> {
    let mut reader = ParquetReader::new(Cursor::new(&*file));
    let metadata = reader.get_metadata()?.clone();
    let digits: String = (0..metadata.schema().columns().len())
        .into_par_iter()
        .map(|column| {
            let mut hasher = Hasher::new();
            for chunk in chunks(&metadata, column) {
                hasher.update(&file[chunk.start as usize..chunk.end as usize]);
            }
            hex(hasher.finalize())
        })
        .collect();

    let unmarked = || io::Error::other("its footer has no room for checksums");
    let tail = file.last_chunk().ok_or_else(unmarked)?;
    let footer = footer_range(tail, file.len() as u64).ok_or_else(unmarked)?;
    let footer = &mut file[footer.start as usize..footer.end as usize];
    let own = own_digits(footer).ok_or_else(unmarked)?;
    footer[own.end..][..digits.len()].copy_from_slice(digits.as_bytes());
    let checksum = hex(crc32fast::hash(footer));
    footer[own].copy_from_slice(checksum.as_bytes());
    Ok(())
}

/// The columns' checksums, from a footer that is itself sound.
pub struct Checksums {
    digits: Vec<u8>,
}

impl Checksums {
    pub fn read(file: &File) -> Result<Self> {
        let mut footer = read_footer(file)
            .map_err(damaged)?
            .ok_or_else(|| damaged("it is cut short, or is not a Parquet file"))?;
        let own = own_digits(&footer)
            .ok_or_else(|| damaged("it has no checksums, so another program may have saved it"))?;
        let recorded = footer[own.clone()].to_vec();
        footer[own.clone()].fill(b'0');
        if hex(crc32fast::hash(&footer)).as_bytes() != recorded {
            return Err(damaged("its footer doesn't match its checksum"));
        }
        let digits = footer.split_off(own.end);
        Ok(Self { digits })
    }

    pub fn verify(&self, file: &File, metadata: &FileMetadata, columns: &[usize]) -> Result<()> {
        let is_sound = |block: &mut Vec<u8>, &column: &usize| -> io::Result<bool> {
            let mut hasher = Hasher::new();
            for chunk in chunks(metadata, column) {
                for start in chunk.clone().step_by(BLOCK) {
                    let part = &mut block[..BLOCK.min((chunk.end - start) as usize)];
                    file.read_exact_at(part, start)?;
                    hasher.update(part);
                }
            }
            let recorded = self.digits.chunks(DIGITS).nth(column);
            Ok(recorded == Some(hex(hasher.finalize()).as_bytes()))
        };
        let sound: Vec<bool> = (columns.par_iter())
            .map_init(|| vec![0; BLOCK], is_sound)
            .collect::<io::Result<_>>()
            .map_err(damaged)?;
        match sound.iter().position(|sound| !sound) {
            None => Ok(()),
            Some(index) => {
                let name = metadata.schema().fields()[columns[index]].name();
                Err(damaged(format!("column {name} doesn't match its checksum")))
            }
        }
    }
}

fn hex(checksum: u32) -> String {
    format!("{checksum:0DIGITS$x}")
}

fn chunks(metadata: &FileMetadata, column: usize) -> impl Iterator<Item = Range<u64>> {
    (metadata.row_groups.iter())
        .filter_map(move |group| Some(group.parquet_columns().get(column)?.byte_range()))
}

fn footer_range(tail: &[u8; TAIL], file_length: u64) -> Option<Range<u64>> {
    let length = u32::from_le_bytes(tail.strip_suffix(b"PAR1")?.try_into().ok()?);
    let end = file_length.checked_sub(TAIL as u64)?;
    Some(end.checked_sub(length.into())?..end)
}

fn read_footer(file: &File) -> io::Result<Option<Vec<u8>>> {
    let length = file.metadata()?.len();
    let Some(tail_start) = length.checked_sub(TAIL as u64) else {
        return Ok(None);
    };
    let mut tail = [0; TAIL];
    file.read_exact_at(&mut tail, tail_start)?;
    let Some(range) = footer_range(&tail, length) else {
        return Ok(None);
    };
    let mut footer = vec![0; (range.end - range.start) as usize];
    file.read_exact_at(&mut footer, range.start)?;
    Ok(Some(footer))
}

/// Where the footer's own checksum lies in it.
fn own_digits(footer: &[u8]) -> Option<Range<usize>> {
    let start = memchr::memmem::rfind(footer, MARKER.as_bytes())? + MARKER.len();
    (start + DIGITS <= footer.len()).then_some(start..start + DIGITS)
}
