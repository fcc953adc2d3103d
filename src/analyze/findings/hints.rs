//! What to collect after a profile of the roofline alone.

use std::collections::BTreeSet;

use super::rules::{NO_ROOF, Rules, family_of};
use crate::analyze::columns::Columns;
use crate::analyze::report::Kernel;
use crate::metric::{Catalog, Environment, Formula, Input};

impl Rules {
    /// Names the blocks that would explain the slowest kernel, if the recording has none yet.
    pub fn hint(&self, catalog: &Catalog, columns: &Columns, slowest: &Kernel) -> Option<String> {
        let roofline = &slowest.roofline;
        if roofline.rates.is_empty() || self.has_more_than_roofline(catalog, columns) {
            return None;
        }
        let (family, question) = match (&roofline.bound, roofline.pct_of_roof) {
            (Some(roof), Some(pct)) if !roofline.far_below_roofs => (
                family_of(roof),
                format!("is at {pct:.0} % of the {roof} roof"),
            ),
            _ => (NO_ROOF, "is near no roof that was counted".to_owned()),
        };
        let blocks = self
            .explained_by
            .get(family)
            .filter(|blocks| !blocks.is_empty())?;
        Some(format!(
            "The slowest kernel, {}, {question}. To see why, profile it again with `-b roof {}`.",
            slowest.short_name,
            blocks.join(" ")
        ))
    }

    /// Judged by the rules' counters, since no others are sure to have been read.
    fn has_more_than_roofline(&self, catalog: &Catalog, columns: &Columns) -> bool {
        let basic: BTreeSet<String> = (catalog.roofline_formulas())
            .chain(catalog.normalizers.values())
            .flat_map(Formula::counters_to_read)
            .collect();
        (self.formulas().flat_map(Formula::counters_to_read))
            .any(|counter| !basic.contains(&counter) && columns.has(&Input::Counter(counter)))
    }
}
