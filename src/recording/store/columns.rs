//! A pass as a polars table, and back.

use std::collections::BTreeMap;
use std::ops::Range;

use indexmap::IndexSet;
use polars::prelude::*;
use rayon::prelude::*;

use crate::recording::{Dispatch, Pass, Resources};

/// Every other column is a counter.
const DISPATCH_COLUMNS: [(&str, &str); 14] = [
    ("dispatch_id", "as the profiler recorded it"),
    ("kernel", "the kernel's name"),
    ("process", "tells apart the processes of this pass only"),
    ("rank", "the MPI or Slurm rank, if any"),
    ("gpu", "the GPU's index as the command saw it"),
    ("grid_size", "work-items in the launch"),
    ("workgroup_size", "work-items per workgroup"),
    ("lds_bytes", "LDS or shared memory per workgroup"),
    ("scratch_bytes", "scratch memory per work-item"),
    ("vgprs", "vector registers"),
    ("agprs", "accumulation registers"),
    ("sgprs", "scalar registers"),
    ("start_ns", "the start time, or 0 if none was recorded"),
    ("duration_ns", "the duration in this pass"),
];

/// Rows are rebuilt a block at a time, so that a block stays in the cache for all its columns.
const BLOCK_ROWS: usize = 4096;

pub fn meanings() -> BTreeMap<String, String> {
    let rest = ("*", "a hardware counter; null where it was not counted");
    (DISPATCH_COLUMNS.into_iter().chain([rest]))
        .map(|(name, meaning)| (name.to_owned(), meaning.to_owned()))
        .collect()
}

pub fn describes_dispatch(column: &str) -> bool {
    DISPATCH_COLUMNS.iter().any(|(name, _)| *name == column)
}

pub struct Table<'a> {
    pass: &'a Pass,
    /// Categorical, so that the file holds each name once.
    kernels: Series,
}

impl<'a> Table<'a> {
    pub fn of(pass: &'a Pass) -> PolarsResult<Self> {
        let height = pass.dispatches.len();
        if let Some((name, _)) = (pass.counters.iter()).find(|(_, values)| values.len() != height) {
            polars_bail!(ShapeMismatch: "{name} doesn't have a value for each dispatch");
        }
        let distinct: IndexSet<&str> = pass.kernels.iter().map(String::as_str).collect();
        let names = DataType::from_frozen_categories(FrozenCategories::new(distinct)?);
        let kernels = Series::new("kernel".into(), &pass.kernels).cast(&names)?;
        Ok(Self { pass, kernels })
    }

    pub fn rows(&self, rows: Range<usize>) -> PolarsResult<DataFrame> {
        let dispatches = &self.pass.dispatches[rows.clone()];
        let small = |name: &str, field: &dyn Fn(&Dispatch) -> Option<u32>| {
            UInt32Chunked::from_iter_options(name.into(), dispatches.iter().map(field))
                .into_column()
        };
        let large = |name: &str, field: fn(&Dispatch) -> u64| {
            UInt64Chunked::from_vec(name.into(), dispatches.iter().map(field).collect())
                .into_column()
        };
        let resource = |name: &str, field: fn(Resources) -> u32| {
            small(name, &|dispatch| dispatch.resources.map(field))
        };
        let kernels: Vec<u32> = dispatches.iter().map(|d| d.kernel).collect();
        let durations: Vec<f64> = dispatches.iter().map(|d| d.duration_ns).collect();
        let mut columns = vec![
            large("dispatch_id", |d| d.id),
            self.kernels.take_slice(&kernels)?.into_column(),
            small("process", &|d| Some(d.process)),
            small("rank", &|d| d.rank),
            small("gpu", &|d| Some(d.gpu)),
            large("grid_size", |d| d.grid_size),
            small("workgroup_size", &|d| Some(d.workgroup_size)),
            resource("lds_bytes", |r| r.lds),
            resource("scratch_bytes", |r| r.scratch),
            resource("vgprs", |r| r.vgprs.into()),
            resource("agprs", |r| r.agprs.into()),
            resource("sgprs", |r| r.sgprs.into()),
            large("start_ns", |d| d.start_ns),
            from_values("duration_ns", &durations),
        ];
        let counters = self.pass.counters.iter();
        columns.extend(counters.map(|(name, values)| from_values(name, &values[rows.clone()])));
        DataFrame::new(rows.len(), columns)
    }
}

/// NaN becomes null, which other readers leave out of sums.
fn from_values(name: &str, values: &[f64]) -> Column {
    if values.iter().any(|value| value.is_nan()) {
        let known = values.iter().map(|v| (!v.is_nan()).then_some(*v));
        Float64Chunked::from_iter_options(name.into(), known).into_column()
    } else {
        Float64Chunked::from_vec(name.into(), values.to_vec()).into_column()
    }
}

/// Takes over the column's memory where it is in one piece.
pub fn into_values(column: Column) -> PolarsResult<Vec<f64>> {
    let values = column.f64()?.clone();
    drop(column);
    if values.has_nulls() {
        return Ok(values.iter().map(|v| v.unwrap_or(f64::NAN)).collect());
    }
    if values.chunks().len() == 1 {
        let buffer = values.downcast_as_array().values().clone();
        drop(values);
        return Ok(buffer.to_vec());
    }
    Ok(values.data_views().collect::<Vec<_>>().concat())
}

/// The kernel names, and the dispatches that refer to them.
pub fn dispatches(frame: &DataFrame) -> PolarsResult<(Vec<String>, Vec<Dispatch>)> {
    let kernel = frame.column("kernel")?;
    let DataType::Enum(names, _) = kernel.dtype() else {
        polars_bail!(SchemaMismatch: "the kernel column is not categorical");
    };
    let names: Vec<String> = names.categories().values_iter().map(Into::into).collect();
    let mut described = frame.select(DISPATCH_COLUMNS.map(|(name, _)| name))?;
    described.with_column(kernel_numbers(kernel.as_materialized_series())?)?;

    let mut dispatches = vec![Dispatch::default(); frame.height()];
    (dispatches.par_chunks_mut(BLOCK_ROWS).enumerate()).try_for_each(|(block, rows)| {
        fill(
            &described.slice((block * BLOCK_ROWS) as i64, rows.len()),
            rows,
        )
    })?;
    if dispatches.iter().any(|d| d.kernel as usize >= names.len()) {
        polars_bail!(OutOfBounds: "a dispatch has no kernel");
    }
    Ok((names, dispatches))
}

/// Polars stores them in the narrowest type that fits, and this build of it cannot cast those.
fn kernel_numbers(kernel: &Series) -> PolarsResult<Column> {
    fn widened<T: PolarsCategoricalType>(kernel: &CategoricalChunked<T>) -> Vec<u32> {
        let numbers = kernel.physical().iter();
        (numbers.map(|number| number.map_or(u32::MAX, |number| number.as_cat()))).collect()
    }
    let numbers = match kernel.dtype().cat_physical()? {
        CategoricalPhysical::U8 => widened(kernel.cat8()?),
        CategoricalPhysical::U16 => widened(kernel.cat16()?),
        CategoricalPhysical::U32 => widened(kernel.cat32()?),
    };
    Ok(UInt32Chunked::from_vec("kernel".into(), numbers).into_column())
}

fn fill(frame: &DataFrame, rows: &mut [Dispatch]) -> PolarsResult<()> {
    let small = |name: &str| frame.column(name)?.u32();
    let large = |name: &str| frame.column(name)?.u64();
    let registers = |count: u32| u16::try_from(count).unwrap_or(u16::MAX);
    fn resources(dispatch: &mut Dispatch) -> &mut Resources {
        dispatch.resources.get_or_insert_default()
    }
    set(rows, large("dispatch_id")?, |d, v| d.id = v);
    set(rows, small("kernel")?, |d, v| d.kernel = v);
    set(rows, small("process")?, |d, v| d.process = v);
    set(rows, small("rank")?, |d, v| d.rank = Some(v));
    set(rows, small("gpu")?, |d, v| d.gpu = v);
    set(rows, large("grid_size")?, |d, v| d.grid_size = v);
    set(rows, small("workgroup_size")?, |d, v| d.workgroup_size = v);
    set(rows, small("lds_bytes")?, |d, v| resources(d).lds = v);
    set(rows, small("scratch_bytes")?, |d, v| {
        resources(d).scratch = v
    });
    set(rows, small("vgprs")?, |d, v| {
        resources(d).vgprs = registers(v)
    });
    set(rows, small("agprs")?, |d, v| {
        resources(d).agprs = registers(v)
    });
    set(rows, small("sgprs")?, |d, v| {
        resources(d).sgprs = registers(v)
    });
    set(rows, large("start_ns")?, |d, v| d.start_ns = v);
    for (row, duration) in rows
        .iter_mut()
        .zip(frame.column("duration_ns")?.f64()?.iter())
    {
        row.duration_ns = duration.unwrap_or(f64::NAN);
    }
    Ok(())
}

/// Sets a field of each row whose value isn't null.
fn set<T: PolarsNumericType>(
    rows: &mut [Dispatch],
    column: &ChunkedArray<T>,
    field: impl Fn(&mut Dispatch, T::Native),
) {
    if let Ok(values) = column.cont_slice() {
        (rows.iter_mut().zip(values)).for_each(|(row, value)| field(row, *value));
    } else if column.null_count() < column.len() {
        for (row, value) in rows.iter_mut().zip(column.iter()) {
            value.into_iter().for_each(|value| field(row, value));
        }
    }
}
