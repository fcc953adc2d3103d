//! Where a kernel or a dispatch stands in the plot, for the levels and types that were asked for.

use std::collections::HashMap;

use crate::analyze::Report;
use crate::analyze::report::Roofline;
use crate::render::chart::RooflineOptions;
use crate::render::format;

pub struct Spot<'a> {
    pub run: usize,
    pub op: &'a str,
    /// In GOP/s.
    pub rate: f64,
    /// At the levels that are shown, the farthest first.
    pub intensities: Vec<(&'static str, f64)>,
    pub pct_of_time: f64,
}

pub struct Spotter<'a, 'b> {
    pub runs: &'a [Report],
    pub options: &'b RooflineOptions,
    pub levels: &'b [&'static str],
}

impl<'a> Spotter<'a, '_> {
    /// By kernel id; none in a comparison, whose arrows join whole kernels.
    pub fn dispatches(&self) -> HashMap<usize, Vec<Spot<'a>>> {
        let ([report], true) = (self.runs, self.options.by_dispatch) else {
            return HashMap::new();
        };
        let spots = report.dispatches.iter().filter_map(|row| {
            let share = row.duration_ns.zip(report.duration_ns);
            let share = share.map(|(time, total)| 100.0 * time / total);
            Some((
                row.kernel,
                self.spot(0, row.roofline.as_ref()?, share).ok()?,
            ))
        });
        format::grouped(spots).into_iter().collect()
    }

    pub fn spot(
        &self,
        run: usize,
        roofline: &'a Roofline,
        share: Option<f64>,
    ) -> Result<Spot<'a>, String> {
        let (op, rate) = self.operations(run, roofline)?;
        let intensities: Vec<_> = (self.levels.iter())
            .filter_map(|&level| Some((level, rate / roofline.rates.get(level)?)))
            .filter(|(_, intensity)| intensity.is_normal())
            .collect();
        if intensities.is_empty() {
            let levels: Vec<_> = self.levels.iter().map(|l| format::roof_name(l)).collect();
            return Err(format!("no {} traffic", levels.join(" or ")));
        }
        Ok(Spot {
            run,
            op,
            rate,
            intensities,
            pct_of_time: share.unwrap_or(0.0),
        })
    }

    /// The kernel's main operations, or of the types that were asked for, those nearest their roof.
    fn operations(&self, run: usize, roofline: &'a Roofline) -> Result<(&'a str, f64), String> {
        let Some(point) = &roofline.point else {
            return Err(roofline.not_plotted.clone().unwrap_or_default());
        };
        let types = &self.options.data_types;
        if types.is_empty() || has_type(&point.op, types) {
            return Ok((&point.op, point.rate));
        }
        let roofs = &self.runs[run].roofs;
        let nearness =
            |(op, rate): (&str, f64)| roofs.get(op).map_or(0.0, |roof| rate / roof.value);
        (roofline.rates.iter())
            .map(|(op, rate)| (op.as_str(), *rate))
            .filter(|(op, _)| has_type(op, types))
            .max_by(|&a, &b| nearness(a).total_cmp(&nearness(b)))
            .ok_or_else(|| {
                let names: Vec<_> = types.iter().map(|name| format::type_name(name)).collect();
                format!("no {} operations", names.join(" or "))
            })
    }
}

pub fn has_type(roof: &str, types: &[String]) -> bool {
    format::data_type(roof).is_some_and(|own| types.iter().any(|asked| asked == own))
}
