//! The memory hierarchy as the metrics describe it, worded for the diagrams that show it.

use super::format::{self, or_missing};
use crate::analyze::report::MetricValue;
use crate::ceilings::Roofs;

pub const TITLE: &str = "Memory hierarchy";
pub const COMPUTE_UNITS: &str = "Compute units";

/// From the compute units, through the lanes side by side, to L2 and then to memory.
pub struct Hierarchy {
    pub lanes: Vec<Lane>,
    pub l2: Store,
    pub to_memory: Link,
    pub memory: Store,
    /// What the amounts are of, and why some are missing.
    pub note: String,
}

pub struct Lane {
    pub from_compute: Link,
    pub store: Store,
    pub to_l2: Option<Link>,
}

/// A cache or a memory.
pub struct Store {
    pub name: &'static str,
    /// "hit rate 62.5%"; empty for what is no cache.
    pub hits: String,
}

pub struct Link {
    /// The traffic and the bandwidth, in each direction where they are counted apart.
    pub lines: Vec<String>,
    pub pct_of_roof: Option<f64>,
}

pub fn find<'a>(metrics: &'a [MetricValue], key: &str) -> Option<&'a MetricValue> {
    metrics.iter().find(|metric| metric.info.key == key)
}

pub fn is_of_a_link(metric: &MetricValue) -> bool {
    metric.info.key.starts_with("link_")
}

impl Hierarchy {
    /// Nothing, unless the traffic of some link is known.
    pub fn of(metrics: &[MetricValue], roofs: &Roofs) -> Option<Self> {
        let links = || metrics.iter().filter(|metric| is_of_a_link(metric));
        let traffic = links().find(|m| m.info.key.ends_with("_bytes") && m.avg.is_some())?;
        let mut note = format!("Traffic in {}.", traffic.info.unit);
        let hit_rates = (metrics.iter())
            .filter(|m| m.info.key.starts_with("chart_") && m.info.key.ends_with("_hit_rate"));
        let mut causes: Vec<&str> = (links().chain(hit_rates))
            .filter_map(|metric| metric.missing.as_deref())
            .collect();
        causes.sort_unstable();
        causes.dedup();
        if !causes.is_empty() {
            note += &format!(" {}: {}.", format::MISSING, causes.join("; "));
        }
        let source = Source { metrics, roofs };
        Some(Self {
            lanes: source.lanes(),
            l2: source.cache("L2 cache", "l2"),
            to_memory: source.two_way("hbm"),
            memory: source.cache("Fabric and HBM", "hbm"),
            note,
        })
    }
}

struct Source<'a> {
    metrics: &'a [MetricValue],
    roofs: &'a Roofs,
}

impl Source<'_> {
    fn value(&self, key: &str) -> Option<f64> {
        find(self.metrics, key)?.avg
    }

    /// The two that the roofline knows, and the small caches where they were counted.
    fn lanes(&self) -> Vec<Lane> {
        let lane = |name, key, to_l2| Lane {
            from_compute: self.link(key, &[("", key)]),
            store: self.cache(name, key),
            to_l2,
        };
        let mut lanes = vec![
            lane("LDS", "lds", None),
            lane("Vector L1", "l1", Some(self.two_way("l2"))),
        ];
        for (name, key) in [("Scalar L1", "sl1d"), ("Instruction L1", "l1i")] {
            if self.value(&format!("link_{key}_bytes")).is_some() {
                let to_l2 = self.link(key, &[("", &format!("{key}_l2"))]);
                lanes.push(lane(name, key, Some(to_l2)));
            }
        }
        lanes
    }

    fn cache(&self, name: &'static str, key: &str) -> Store {
        let hits = find(self.metrics, &format!("chart_{key}_hit_rate"))
            .map(|rate| format!("hit rate {}", or_missing(rate.avg, format::percent)));
        let hits = hits.unwrap_or_default();
        Store { name, hits }
    }

    fn two_way(&self, level: &str) -> Link {
        let [read, write] = ["read", "write"].map(|way| format!("{level}_{way}"));
        let is_apart = [&read, &write]
            .iter()
            .any(|key| self.value(&format!("link_{key}_bytes")).is_some());
        match self.value(&format!("{level}_bandwidth")) {
            Some(both) if !is_apart => {
                self.rated(level, vec![format::rate(level, both)], Some(both))
            }
            _ => self.link(level, &[("read ", &read), ("write ", &write)]),
        }
    }

    fn link(&self, roof: &str, flows: &[(&str, &str)]) -> Link {
        let mut lines = Vec::new();
        let mut total = Some(0.0);
        for (direction, key) in flows {
            let bytes = self.value(&format!("link_{key}_bytes"));
            let bandwidth = self.value(&format!("link_{key}_bandwidth"));
            lines.push(format!("{direction}{}", or_missing(bytes, format::bytes)));
            lines.extend(bandwidth.map(|rate| format!("at {}", format::rate(roof, rate))));
            total = total.zip(bandwidth).map(|(sum, rate)| sum + rate);
        }
        self.rated(roof, lines, total)
    }

    fn rated(&self, roof: &str, mut lines: Vec<String>, bandwidth: Option<f64>) -> Link {
        let pct_of_roof = (bandwidth.zip(self.roofs.get(roof)))
            .map(|(bandwidth, roof)| 100.0 * bandwidth / roof.value)
            .filter(|pct| pct.is_finite());
        lines.extend(pct_of_roof.map(|pct| format!("{} of roof", format::percent(pct))));
        Link { lines, pct_of_roof }
    }
}
