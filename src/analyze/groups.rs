//! Formulas over groups of dispatches: a kernel's, or all that were selected.

use std::sync::{Arc, Mutex};

use foldhash::HashMap;

use super::columns::Bound;
use crate::metric::{Input, Values};

/// Sums are taken in the order of the rows, so results don't depend on the number of threads.
pub struct Groups {
    /// Stretches of consecutive rows that belong to one group.
    runs: Vec<Run>,
    sizes: Vec<usize>,
    row_count: usize,
    /// By the address of a column, since many formulas share each.
    sums: Mutex<HashMap<usize, Arc<[f64]>>>,
}

#[derive(Clone, Copy)]
struct Run {
    group: u32,
    start: u32,
    end: u32,
}

/// A formula's value on the mean of each input, for each group.
pub struct Averages {
    pub values: Values,
    /// How many of the group's dispatches have all the inputs.
    pub counted: Vec<usize>,
}

impl Groups {
    /// `group_of_row` gives `None` for a row that is left out.
    pub fn new(count: usize, group_of_row: impl Iterator<Item = Option<usize>>) -> Self {
        let mut runs: Vec<Run> = Vec::new();
        let mut sizes = vec![0; count];
        let mut row = 0;
        for group in group_of_row {
            if let Some(group) = group {
                sizes[group] += 1;
                match runs.last_mut() {
                    Some(run) if run.end == row && run.group as usize == group => run.end += 1,
                    _ => runs.push(Run {
                        group: group as u32,
                        start: row,
                        end: row + 1,
                    }),
                }
            }
            row += 1;
        }
        Self {
            runs,
            sizes,
            row_count: row as usize,
            sums: Mutex::default(),
        }
    }

    pub fn sizes(&self) -> &[usize] {
        &self.sizes
    }

    /// Folds the rows of each group, in order.
    pub fn fold<T: Clone>(&self, start: T, mut add_row: impl FnMut(&mut T, usize)) -> Vec<T> {
        let mut results = vec![start; self.sizes.len()];
        for run in &self.runs {
            let result = &mut results[run.group as usize];
            (run.start..run.end).for_each(|row| add_row(result, row as usize));
        }
        results
    }

    /// The formula's value for each dispatch of the recording.
    pub fn per_dispatch(&self, bound: &Bound) -> Vec<f64> {
        match bound.columns.iter().copied().collect::<Option<Vec<_>>>() {
            Some(columns) => bound.program.evaluate(&columns, self.row_count).rows,
            None => vec![f64::NAN; self.row_count],
        }
    }

    /// The least and the greatest value of any dispatch in each group; NaN if none has one.
    pub fn ranges(&self, bound: &Bound) -> Vec<(f64, f64)> {
        let values = self.per_dispatch(bound);
        self.fold((f64::NAN, f64::NAN), |(min, max), row| {
            (*min, *max) = (min.min(values[row]), max.max(values[row]));
        })
    }

    pub fn averages(&self, bound: &Bound) -> Averages {
        self.averages_given(bound, &|_| None)
    }

    /// `given` has a value for each group, for the names that the formula was given.
    pub fn averages_given<'a>(
        &self,
        bound: &Bound,
        given: &dyn Fn(&str) -> Option<&'a [f64]>,
    ) -> Averages {
        let columns: Vec<&[f64]> = bound.columns.iter().flatten().copied().collect();
        let (sums, counted) = self.sums_of_whole_rows(&columns);
        let mut sums = sums.iter();
        let means: Vec<Vec<f64>> = (bound.program.inputs.iter())
            .map(|input| match input {
                Input::Given(name) => {
                    given(name).map_or_else(|| vec![f64::NAN; counted.len()], <[f64]>::to_vec)
                }
                _ => {
                    let sums = sums.next().expect("every other input has a column");
                    sums.iter()
                        .zip(&counted)
                        .map(|(sum, count)| sum / *count as f64)
                        .collect()
                }
            })
            .collect();
        let means: Vec<&[f64]> = means.iter().map(Vec::as_slice).collect();
        Averages {
            values: bound.program.evaluate(&means, counted.len()),
            counted,
        }
    }

    /// Each column's sums over the rows that have a value in every column, and their numbers.
    fn sums_of_whole_rows(&self, columns: &[&[f64]]) -> (Vec<Arc<[f64]>>, Vec<usize>) {
        let sums: Vec<_> = columns
            .iter()
            .map(|column| self.sums_of_all_rows(column))
            .collect();
        let with_gaps: Vec<&[f64]> = (columns.iter().zip(&sums))
            .filter(|(_, sums)| sums.iter().any(|sum| sum.is_nan()))
            .map(|(column, _)| *column)
            .collect();
        if with_gaps.is_empty() {
            return (sums, self.sizes.clone());
        }
        let is_whole: Vec<bool> = (0..self.row_count)
            .map(|row| with_gaps.iter().all(|column| !column[row].is_nan()))
            .collect();
        let sum = |column: &&[f64]| {
            self.fold(0.0, |sum, row| {
                *sum += if is_whole[row] { column[row] } else { 0.0 }
            })
            .into()
        };
        let counted = self.fold(0, |count, row| *count += usize::from(is_whole[row]));
        (columns.iter().map(sum).collect(), counted)
    }

    fn sums_of_all_rows(&self, column: &[f64]) -> Arc<[f64]> {
        let cache = || self.sums.lock().expect("nothing panics while it is held");
        let address = column.as_ptr().addr();
        if let Some(sums) = cache().get(&address) {
            return sums.clone();
        }
        let sums: Arc<[f64]> = self.fold(0.0, |sum, row| *sum += column[row]).into();
        cache().insert(address, sums.clone());
        sums
    }
}

/// A number as the report holds it.
pub fn finite(value: f64) -> Option<f64> {
    value.is_finite().then_some(value)
}
