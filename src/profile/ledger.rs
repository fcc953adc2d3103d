//! The state of a running profile: the manifest, and the work that is left.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::NextStep;
use crate::recording::folder::Part;
use crate::recording::manifest::{Attempt, Manifest, PassRecord, SetAside};
use crate::soc::Soc;
use crate::supervise::scaled;

/// A pass may take this many times as long as the slowest good one, plus the margin.
const TIMEOUT_FACTOR: u32 = 10;
const TIMEOUT_MARGIN: Duration = Duration::from_secs(60);

#[derive(Debug, Default)]
pub struct Ledger {
    pub manifest: Manifest,
    /// The parts to run, with the attempts that each has left.
    pub queue: BTreeMap<Part, u32>,
    pub running: BTreeSet<Part>,
    /// Out of attempts. Nothing new starts until these have been looked into.
    pub troubled: BTreeSet<Part>,
    /// Of `--gpus`, or `None` for the one GPU of a plain profile.
    pub sick_gpus: BTreeSet<Option<u32>>,
    pub given_up_in_a_row: u32,
    pub halted: bool,
    pub next_step: Option<NextStep>,
}

impl Ledger {
    pub fn record(&mut self, part: Part) -> &mut PassRecord {
        match part {
            Part::Pass(index) => &mut self.manifest.passes[index],
            Part::Trace | Part::Control => self.manifest.trace.get_or_insert_default(),
        }
    }

    pub fn parts(&self) -> impl Iterator<Item = (Part, &PassRecord)> {
        let trace = self
            .manifest
            .trace
            .iter()
            .map(|record| (Part::Trace, record));
        let passes = self.manifest.passes.iter().enumerate();
        trace.chain(passes.map(|(index, record)| (Part::Pass(index), record)))
    }

    /// Those without data, or with only what was saved from a failed run.
    pub fn missing(&self) -> Vec<Part> {
        let is_salvage = |kept: &Attempt| kept.cut_short && kept.failed();
        let lacks_data = |(part, record): &(Part, &PassRecord)| {
            let has_work = *part == Part::Trace || !record.counters.is_empty();
            has_work && (record.file.is_none() || record.kept().is_some_and(is_salvage))
        };
        self.parts()
            .filter(lacks_data)
            .map(|(part, _)| part)
            .collect()
    }

    /// The next part to run, and whether this is its last attempt.
    pub fn take(&mut self) -> Option<(Part, bool)> {
        if self.halted || !self.troubled.is_empty() {
            return None;
        }
        let mut waiting = self.queue.iter_mut();
        let (&part, attempts) = waiting.find(|(part, _)| !self.running.contains(part))?;
        *attempts = attempts.saturating_sub(1);
        self.running.insert(part);
        Some((part, *attempts == 0))
    }

    pub fn enqueue(&mut self, part: Part, attempts: u32) {
        self.troubled.remove(&part);
        self.queue.insert(part, attempts);
    }

    pub fn stored(&self) -> usize {
        self.parts()
            .filter(|(_, record)| record.file.is_some())
            .count()
    }

    pub fn has_good_pass(&self) -> bool {
        self.manifest.passes.iter().any(|pass| pass.file.is_some())
    }

    /// How long each pass took that ran to its own end.
    pub fn good_times(&self) -> impl Iterator<Item = (Duration, &Attempt)> {
        let kept = self.manifest.passes.iter().filter_map(PassRecord::kept);
        let whole = kept.filter(|attempt| !attempt.cut_short);
        whole.filter_map(|a| Some((Duration::try_from_secs_f64(a.seconds).ok()?, a)))
    }

    /// A pass that counted fewer launches says nothing about how long this one may take.
    pub fn derived_timeout(&self, max_launches: Option<u64>) -> Option<Duration> {
        let as_thorough =
            |a: &Attempt| a.max_launches.unwrap_or(u64::MAX) >= max_launches.unwrap_or(u64::MAX);
        let times = self
            .good_times()
            .filter(|(_, attempt)| as_thorough(attempt));
        let slowest = times.map(|(time, _)| time).max()?;
        Some(
            slowest
                .saturating_mul(TIMEOUT_FACTOR)
                .saturating_add(scaled(TIMEOUT_MARGIN)),
        )
    }

    pub fn explain(&mut self, sentence: String) {
        if !self.manifest.diagnosis.contains(&sentence) {
            self.manifest.diagnosis.push(sentence);
        }
    }

    pub fn halt(&mut self, next_step: NextStep) {
        self.halted = true;
        self.next_step.get_or_insert(next_step);
    }

    /// Takes counters out of every pass that is still to run.
    pub fn set_aside(&mut self, counters: Vec<String>, reason: String) {
        let unfinished = self
            .manifest
            .passes
            .iter_mut()
            .filter(|pass| pass.file.is_none());
        unfinished.for_each(|pass| pass.counters.retain(|name| !counters.contains(name)));
        let missing = self.missing();
        self.queue.retain(|part, _| missing.contains(part));
        self.manifest.set_aside.push(SetAside { counters, reason });
    }

    /// Moves these counters, or else half of the events, to a new pass. It comes last, so that no
    /// other pass changes its number.
    pub fn split(&mut self, part: Part, moved: Option<&[String]>, soc: &Soc) -> Option<Part> {
        let counters = &mut self.record(part).counters;
        let (shared, own): (Vec<_>, Vec<_>) =
            (counters.iter().cloned()).partition(|name| soc.every_pass.contains(name));
        let events = by_event(&own, soc);
        let half = events[events.len() / 2..].concat();
        let moved = moved.unwrap_or(&half);
        let (leaving, staying): (Vec<_>, Vec<_>) =
            own.into_iter().partition(|name| moved.contains(name));
        if leaving.is_empty() || staying.is_empty() {
            return None;
        }
        *counters = [shared.clone(), staying].concat();
        let passes = &mut self.manifest.passes;
        passes.push(PassRecord::of([shared, leaving].concat()));
        Some(Part::Pass(passes.len() - 1))
    }
}

/// Counters of one hardware event share a slot, and stand or fall together. Those that go into
/// every pass come first.
pub fn by_event(counters: &[String], soc: &Soc) -> Vec<Vec<String>> {
    let mut groups: indexmap::IndexMap<String, Vec<String>> = Default::default();
    for name in counters {
        let event = soc
            .counter(name)
            .map_or_else(|| name.clone(), |counter| counter.event);
        groups.entry(event).or_default().push(name.clone());
    }
    let mut groups: Vec<Vec<String>> = groups.into_values().collect();
    groups.sort_by_key(|group| !soc.every_pass.contains(&group[0]));
    groups
}
