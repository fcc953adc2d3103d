//! The GPUs that rocprofv3 describes beside its results.

use std::collections::BTreeMap;
use std::path::Path;

use super::sysinfo::architecture;
use crate::error::Result;
use crate::input::Table;
use crate::progress::NoProgress;
use crate::soc::Device;

/// rocprofv3's name for a figure, and ours.
const SPECS: [(&str, &str); 9] = [
    ("cu_count", "cu_per_gpu"),
    ("simd_per_cu", "simd_per_cu"),
    ("num_shader_banks", "se_per_gpu"),
    ("wave_front_size", "wave_size"),
    ("workgroup_max_size", "workgroup_max_size"),
    ("max_waves_per_cu", "max_waves_per_cu"),
    ("max_engine_clk_fcompute", "max_sclk"),
    ("lds_size_in_kb", "lds_size_kb"),
    ("num_xcc", "num_xcd"),
];
const IDENTIFIERS: [&str; 3] = ["node_id", "logical_node_id", "device_id"];

#[derive(Debug, Clone)]
pub struct Agent {
    pub node: u32,
    /// Counts only the nodes that the process could read.
    logical_node: u32,
    pub device: Device,
}

/// What the GPU numbers in a file count.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Numbering {
    /// `2` or `Agent 2`: the logical node, unless rocprofv3 was told `-A absolute`.
    LogicalNodes,
    Nodes,
    /// `GPU 0`.
    Gpus,
}

impl Agent {
    /// `None` for a CPU.
    pub fn new(name: &str, product: &str, figure: impl Fn(&str) -> Option<f64>) -> Option<Self> {
        let known = |name| figure(name).filter(|value| (1.0..1e9).contains(value));
        let specs = SPECS.iter();
        let is_model = |word: &&str| {
            let number = word.strip_prefix("MI");
            number.is_some_and(|number| number.starts_with(|c: char| c.is_ascii_digit()))
        };
        let node = figure("node_id")?;
        Some(Self {
            node: node as u32,
            logical_node: figure("logical_node_id").unwrap_or(node) as u32,
            device: Device {
                arch: architecture(name)?,
                model: product.split(' ').find(is_model).unwrap_or("").to_owned(),
                chip_id: known("device_id").map(|id| id as u32),
                specs: specs
                    .filter_map(|(theirs, ours)| Some(((*ours).to_owned(), known(theirs)?)))
                    .collect(),
                ..Device::default()
            },
        })
    }
}

/// The GPUs of an `agent_info.csv`.
pub fn read(path: &Path) -> Result<Vec<Agent>> {
    let table = Table::open(path, &["Node_Id", "Agent_Type", "Cu_Count", "Name"])?;
    let name = table.require(&["Name"])?;
    let product = table.find(&["Product_Name"])?;
    table.require(&["Node_Id"])?;
    let mut columns = Vec::new();
    for figure in SPECS.map(|(name, _)| name).into_iter().chain(IDENTIFIERS) {
        columns.extend(table.find(&[figure])?.map(|column| (figure, column)));
    }
    let mut agents = Vec::new();
    table.for_each(&NoProgress, |row| {
        let mut figures = BTreeMap::new();
        for &(figure, column) in &columns {
            figures.extend(row.integer(column)?.map(|value| (figure, value as f64)));
        }
        let product = product.map(|column| row.text(column)).unwrap_or_default();
        let figure = |name: &str| figures.get(name).copied();
        agents.extend(Agent::new(&row.text(name), &product, figure));
        Ok(())
    })?;
    Ok(agents)
}

pub fn find(agents: &[Agent], numbering: Numbering, gpu: u32) -> Option<&Agent> {
    let by_node = || agents.iter().find(|agent| agent.node == gpu);
    match numbering {
        Numbering::LogicalNodes => {
            let logical = agents.iter().find(|agent| agent.logical_node == gpu);
            logical.or_else(by_node)
        }
        Numbering::Nodes => by_node(),
        Numbering::Gpus => agents.get(gpu as usize),
    }
}
