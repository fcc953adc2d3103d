//! A finished pass as a Parquet file: a row per dispatch, a column per counter.
//!
//! The footer's `rcompute` key holds the format number, the meaning of the columns and the pass's
//! warnings, as JSON.

mod checksums;
mod columns;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::fs::File;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use polars::io::parquet::write::BatchedWriter;
use polars::prelude::*;
use polars_parquet::write::{Encoding, row_group_iter};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Pass, Wanted};
use crate::error::{Error, IoContext, Result};
use crate::files::write_bytes;
use checksums::Checksums;

const FORMAT: u32 = 1;
const HEADER_KEY: &str = "rcompute";

/// Bounds the copy that polars encodes from.
const VALUES_PER_ROW_GROUP: usize = 1 << 24;

#[derive(Serialize, Deserialize)]
struct Header {
    format: u32,
    #[serde(default)]
    columns: BTreeMap<String, String>,
    #[serde(default)]
    warnings: Vec<String>,
}

/// The file is whole or absent.
pub fn write_pass(path: &Path, pass: &Pass) -> Result<()> {
    let bytes = encode(pass, VALUES_PER_ROW_GROUP).map_err(|error| {
        Error::new(
            format!("cannot store the pass: {error}"),
            "Run the profile again with --resume.",
        )
        .in_file(path)
    })?;
    write_bytes(path, &bytes)
}

/// The caller sets the label and the role.
pub fn read_pass(path: &Path, wanted: &Wanted) -> Result<Pass> {
    with_opened(path, |opened| opened.decode(wanted))
}

/// Checks every column for damage, without decoding any.
pub fn verify(path: &Path) -> Result<()> {
    with_opened(path, |opened| {
        let columns: Vec<usize> = (0..opened.metadata.schema().columns().len()).collect();
        opened
            .checksums
            .verify(&opened.file, &opened.metadata, &columns)
    })
}

/// Dispatches times counters, from the footer alone.
pub fn count_values(path: &Path) -> Result<u64> {
    with_opened(path, |Opened { metadata, .. }| {
        let fields = metadata.schema().fields().iter();
        let counters = fields.filter(|field| !columns::describes_dispatch(field.name()));
        Ok((metadata.num_rows as u64).saturating_mul(counters.count() as u64))
    })
}

fn with_opened<T>(path: &Path, read: impl FnOnce(Opened) -> Result<T>) -> Result<T> {
    let file = File::open(path).cannot("read it", path)?;
    // The checksums stop accidental damage. Polars can still panic on a file made to match them.
    catch_unwind(AssertUnwindSafe(|| read(Opened::new(file)?)))
        .unwrap_or_else(|_| Err(damaged("it is not valid Parquet")))
        .map_err(|error| error.in_file(path))
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::new(
        format!("this stored pass is damaged: {cause}"),
        "Copy it again from the original, or delete it and run the profile again with --resume.",
    )
}

fn encode(pass: &Pass, values_per_row_group: usize) -> PolarsResult<Vec<u8>> {
    let table = columns::Table::of(pass)?;
    let schema = table.rows(0..0)?.schema().clone();
    let header = Header {
        format: FORMAT,
        columns: columns::meanings(),
        warnings: pass.warnings.clone(),
    };
    let header = serde_json::to_string(&header).map_err(std::io::Error::other)?;
    let metadata = vec![
        (HEADER_KEY.to_owned(), header),
        checksums::blank_entry(schema.len()),
    ];

    let mut bytes = Vec::new();
    let mut writer = ParquetWriter::new(&mut bytes)
        .with_compression(ParquetCompression::Lz4Raw)
        .with_statistics(StatisticsOptions::empty())
        .with_key_value_metadata(Some(KeyValueMetadata::from_static(metadata)))
        .batched(&schema)?;
    let height = pass.dispatches.len();
    let group_height = values_per_row_group.div_ceil(schema.len());
    for first in (0..height).step_by(group_height) {
        let rows = table.rows(first..height.min(first + group_height))?;
        write_rows(&mut writer, &rows)?;
    }
    writer.finish()?;
    drop(writer);
    checksums::fill_in(&mut bytes)?;
    Ok(bytes)
}

/// As `write_batch`, but without trying a dictionary on each counter, which costs more than all the
/// rest of a small pass.
fn write_rows(writer: &mut BatchedWriter<&mut Vec<u8>>, rows: &DataFrame) -> PolarsResult<()> {
    let fields = writer.parquet_schema().fields().to_vec();
    let options = writer.get_writer().lock().expect("no other user").options();
    let encoding = |column: &Column| match column.dtype().is_float() {
        true => vec![Encoding::Plain],
        false => vec![Encoding::RleDictionary],
    };
    let groups = rows.iter_chunks(CompatLevel::newest(), false).map(|batch| {
        let encodings = rows.columns().iter().map(encoding).collect();
        row_group_iter(batch, encodings, fields.clone(), options)
    });
    writer.write_row_groups(groups.collect())
}

/// A file whose footer is sound, and of a format that we read.
struct Opened {
    file: File,
    checksums: Checksums,
    metadata: Arc<FileMetadata>,
    header: Header,
}

impl Opened {
    fn new(mut file: File) -> Result<Self> {
        let checksums = Checksums::read(&file)?;
        let metadata = (ParquetReader::new(&mut file).get_metadata().cloned()).map_err(damaged)?;
        Ok(Self {
            header: read_header(&metadata)?,
            file,
            checksums,
            metadata,
        })
    }

    fn decode(self, wanted: &Wanted) -> Result<Pass> {
        let names = self.metadata.schema().fields().iter().map(|f| f.name());
        let projection: Vec<usize> = (names.enumerate())
            .filter(|(_, name)| columns::describes_dispatch(name) || wanted.contains(name))
            .map(|(index, _)| index)
            .collect();
        (self.checksums).verify(&self.file, &self.metadata, &projection)?;
        let mut reader = ParquetReader::new(self.file)
            .read_parallel(ParallelStrategy::Columns)
            .with_projection(Some(projection));
        reader.set_metadata(self.metadata);
        let frame = reader.finish().map_err(damaged)?;

        let (kernels, dispatches) = columns::dispatches(&frame).map_err(damaged)?;
        let counters: Vec<(String, Vec<f64>)> = (frame.into_columns().into_par_iter())
            .filter(|column| !columns::describes_dispatch(column.name()))
            .map(|column| Ok((column.name().to_string(), columns::into_values(column)?)))
            .collect::<PolarsResult<_>>()
            .map_err(damaged)?;
        Ok(Pass {
            kernels,
            dispatches,
            counters: counters.into_iter().collect(),
            warnings: self.header.warnings,
            ..Pass::default()
        })
    }
}

fn read_header(metadata: &FileMetadata) -> Result<Header> {
    let text = (metadata.key_value_metadata.iter().flatten())
        .find(|entry| entry.key == HEADER_KEY)
        .and_then(|entry| entry.value.as_deref())
        .ok_or_else(|| damaged("its header is missing"))?;
    let header: Header = serde_json::from_str(text).map_err(damaged)?;
    if header.format > FORMAT {
        return Err(Error::new(
            format!(
                "this pass has format {}, and this rcompute reads up to format {FORMAT}",
                header.format
            ),
            "Install a newer rcompute.",
        ));
    }
    Ok(header)
}
