//! A profile as the CSV files that rocprof-compute 3.3 reads.

mod counters;
mod device;
#[cfg(test)]
mod tests;

pub use counters::CounterTables;
pub use device::write_device_files;

use crate::text::spreadsheet_text;

fn cell(text: &str) -> String {
    let text = spreadsheet_text(text);
    match text.contains([',', '"', ';']) {
        true => format!("\"{}\"", text.replace('"', "\"\"")),
        false => text.into_owned(),
    }
}

fn line<T: AsRef<str>>(cells: impl IntoIterator<Item = T>) -> String {
    let cells: Vec<String> = cells.into_iter().map(|text| cell(text.as_ref())).collect();
    cells.join(",") + "\n"
}
