//! What the roofline shows of each kernel: one spot, or one for each run or dispatch.

use std::collections::HashMap;

use indexmap::IndexMap;
use plotters::style::RGBColor;

use crate::analyze::comparison::KernelChange;
use crate::analyze::report::{Kernel, Roofline};
use crate::analyze::{Analysis, Report};
use crate::render::chart::RooflineOptions;
use crate::render::chart::geometry::span;
use crate::render::chart::palette::SERIES;
use crate::render::format::{self, LEVELS};

/// The longest kernels, up to this share of the time, are plotted wherever they lie.
const MAIN_KERNELS_PCT: f64 = 95.0;
/// How many times slower than the fastest of them another kernel may be and still be plotted.
const DEEPEST_REACH: f64 = 1e4;

/// One kernel, through all the runs that have it.
pub struct Track<'a> {
    /// The kernel's id; in a comparison, where ids differ from run to run, a letter.
    pub tag: String,
    /// With the index of their runs.
    pub kernels: Vec<(usize, &'a Kernel)>,
    /// From the first run to the last one that has the kernel.
    pub change: Option<&'a KernelChange>,
    pub spots: Vec<Spot<'a>>,
    /// Why it has no spot.
    pub reason: String,
}

pub struct Spot<'a> {
    pub run: usize,
    pub op: &'a str,
    /// In GOP/s.
    pub rate: f64,
    /// At the levels that are shown, the farthest first.
    pub intensities: Vec<(&'static str, f64)>,
    pub pct_of_time: f64,
}

/// Both lists have the largest share of time first.
pub struct Tracks<'a> {
    pub plotted: Vec<Track<'a>>,
    pub unplotted: Vec<Track<'a>>,
    /// The levels that were asked for.
    pub levels: Vec<&'static str>,
    pub runs: usize,
    pub by_dispatch: bool,
}

impl<'a> Track<'a> {
    /// As the last run that has it knows it.
    pub fn kernel(&self) -> &'a Kernel {
        self.kernels[self.kernels.len() - 1].1
    }

    pub fn pct_of_time(&self) -> f64 {
        let shares = self.kernels.iter().filter_map(|(_, k)| k.pct_of_time);
        shares.fold(0.0, f64::max)
    }
}

impl<'a> Tracks<'a> {
    pub fn new(analysis: &'a Analysis, options: &RooflineOptions) -> Self {
        let runs = analysis.runs();
        let is_asked = |level: &&str| options.levels.iter().any(|asked| asked == level);
        let levels: Vec<_> = match options.levels.is_empty() {
            true => LEVELS.into(),
            false => LEVELS.into_iter().filter(is_asked).collect(),
        };
        let spotter = Spotter {
            runs,
            options,
            levels: &levels,
        };
        let mut dispatches = spotter.dispatches();
        let by_dispatch = !dispatches.is_empty();
        let mut all = matched(analysis);
        all.sort_by(|a, b| b.pct_of_time().total_cmp(&a.pct_of_time()));
        for track in &mut all {
            for &(run, kernel) in &track.kernels {
                match spotter.spot(run, &kernel.roofline, kernel.pct_of_time) {
                    Ok(spot) => track
                        .spots
                        .extend(dispatches.remove(&kernel.id).unwrap_or(vec![spot])),
                    Err(reason) => track.reason = reason,
                }
            }
        }
        if all.len() > SERIES.len() {
            leave_out_stragglers(&mut all);
        }
        let (mut plotted, unplotted): (Vec<_>, Vec<_>) =
            all.into_iter().partition(|track| !track.spots.is_empty());
        if runs.len() > 1 {
            for (track, letter) in plotted.iter_mut().zip('A'..='Z') {
                track.tag = letter.to_string();
            }
        }
        Self {
            plotted,
            unplotted,
            levels,
            runs: runs.len(),
            by_dispatch,
        }
    }

    /// The kernels that get a colour and a row in the legend.
    pub fn featured(&self) -> impl DoubleEndedIterator<Item = (&Track<'a>, RGBColor)> {
        self.plotted.iter().zip(SERIES)
    }

    pub fn others(&self) -> &[Track<'a>] {
        self.plotted.get(SERIES.len()..).unwrap_or_default()
    }

    pub fn spots(&self) -> impl Iterator<Item = &Spot<'a>> {
        self.plotted.iter().flat_map(|track| &track.spots)
    }

    /// The level, intensity and rate of every marker. The other kernels have one each.
    pub fn markers(&self) -> impl Iterator<Item = (&'static str, f64, f64)> {
        self.plotted.iter().enumerate().flat_map(|(index, track)| {
            let levels = if index < SERIES.len() {
                LEVELS.len()
            } else {
                1
            };
            track.spots.iter().flat_map(move |spot| {
                let shown = spot.intensities.iter().take(levels);
                shown.map(|&(level, intensity)| (level, intensity, spot.rate))
            })
        })
    }

    /// The levels that have a marker.
    pub fn marked_levels(&self) -> Vec<&'static str> {
        let is_marked = |level: &&str| self.markers().any(|marker| marker.0 == *level);
        LEVELS.into_iter().filter(is_marked).collect()
    }
}

/// Brief kernels that do next to nothing would stretch the axes, and squeeze the main ones into a
/// corner.
fn leave_out_stragglers(tracks: &mut [Track]) {
    let mut covered = 0.0;
    let is_main = |track: &&Track| {
        let before = covered;
        covered += track.pct_of_time();
        before < MAIN_KERNELS_PCT || track.pct_of_time() >= 1.0
    };
    let main = tracks
        .iter()
        .take_while(is_main)
        .flat_map(|track| &track.spots);
    let (slowest, fastest) = span(main.map(|spot| spot.rate));
    let floor = slowest.min(fastest / DEEPEST_REACH);
    for track in tracks {
        if !track.spots.is_empty() && track.spots.iter().all(|spot| spot.rate < floor) {
            track.spots.clear();
            "brief, and below the axes".clone_into(&mut track.reason);
        }
    }
}

/// A track for each kernel of the first run, and one for each name that is new in a later run.
fn matched(analysis: &Analysis) -> Vec<Track<'_>> {
    let changes = match analysis {
        Analysis::Single(_) => &[][..],
        Analysis::Compared(comparison) => &comparison.changes,
    };
    let mut tracks: IndexMap<Result<usize, &str>, Track> = IndexMap::new();
    for (run, report) in analysis.runs().iter().enumerate() {
        let change = run.checked_sub(1).and_then(|index| changes.get(index));
        let by_id: HashMap<usize, &KernelChange> = (change.iter().flat_map(|c| &c.kernels))
            .filter_map(|change| Some((change.after.as_ref()?.id, change)))
            .collect();
        for kernel in &report.kernels {
            let change = by_id.get(&kernel.id).copied();
            let first_id = match run {
                0 => Some(kernel.id),
                _ => change.and_then(|change| Some(change.before.as_ref()?.id)),
            };
            let key = first_id.ok_or(kernel.name.as_str());
            let track = tracks.entry(key).or_insert_with(|| Track {
                tag: if changes.is_empty() {
                    kernel.id.to_string()
                } else {
                    String::new()
                },
                kernels: Vec::new(),
                change: None,
                spots: Vec::new(),
                reason: String::new(),
            });
            track.kernels.push((run, kernel));
            track.change = change;
        }
    }
    tracks.into_values().collect()
}

struct Spotter<'a, 'b> {
    runs: &'a [Report],
    options: &'b RooflineOptions,
    levels: &'b [&'static str],
}

impl<'a> Spotter<'a, '_> {
    /// By kernel id; none in a comparison, whose arrows join whole kernels.
    fn dispatches(&self) -> HashMap<usize, Vec<Spot<'a>>> {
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

    fn spot(
        &self,
        run: usize,
        roofline: &'a Roofline,
        share: Option<f64>,
    ) -> Result<Spot<'a>, String> {
        let (op, rate) = self.operations(run, roofline)?;
        let mut intensities: Vec<_> = (self.levels.iter())
            .filter_map(|&level| Some((level, rate / roofline.rates.get(level)?)))
            .filter(|(_, intensity)| intensity.is_normal())
            .collect();
        if self.runs.len() > 1 && self.options.levels.is_empty() {
            // Arrows at every level would hide each other.
            intensities.truncate(1);
        }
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
