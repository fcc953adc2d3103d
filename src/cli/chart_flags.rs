//! The flags of the roofline chart, which `profile` and `analyze` share.

use clap::ValueEnum;

use crate::analyze::DispatchDetail;
use crate::render::chart::RooflineOptions;

#[derive(Debug, Clone, Default, clap::Args)]
#[command(next_help_heading = "Roofline chart")]
pub struct ChartFlags {
    /// A point for each kernel, or for each dispatch
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    sort: Sort,

    /// The memory levels to draw [default: all]
    #[arg(short, long, value_name = "LEVEL", num_args = 1.., value_delimiter = ',', ignore_case = true)]
    mem_level: Vec<Level>,

    /// The data types to draw roofs for [default: those that the kernels use]
    #[arg(short = 'R', long, value_name = "TYPE", num_args = 1.., value_delimiter = ',', ignore_case = true)]
    roofline_data_type: Vec<DataType>,

    /// List the kernels' whole names under the chart
    #[arg(long)]
    kernel_names: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
enum Sort {
    #[default]
    Kernels,
    Dispatches,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
#[value(rename_all = "UPPER")]
enum Level {
    Hbm,
    L2,
    #[value(name = "vL1D", alias = "L1")]
    L1,
    Lds,
    All,
}

#[derive(Debug, Clone, Copy, ValueEnum)]
#[value(rename_all = "UPPER")]
enum DataType {
    #[value(name = "FP4", alias = "F4")]
    F4,
    #[value(name = "FP6", alias = "F6")]
    F6,
    #[value(name = "FP8", alias = "F8")]
    F8,
    #[value(name = "FP16", alias = "F16")]
    F16,
    Bf16,
    #[value(alias = "XF32")]
    Tf32,
    #[value(name = "FP32", alias = "F32")]
    F32,
    #[value(name = "FP64", alias = "F64")]
    F64,
    #[value(alias = "INT8")]
    I8,
    #[value(alias = "INT32")]
    I32,
    #[value(alias = "INT64")]
    I64,
}

/// The variants are named as the report's keys are.
fn key(variant: &impl std::fmt::Debug) -> String {
    format!("{variant:?}").to_lowercase()
}

impl ChartFlags {
    pub fn options(&self) -> RooflineOptions {
        let mut data_types: Vec<String> = self.roofline_data_type.iter().map(key).collect();
        // The chips that have these two types count them together.
        if self
            .roofline_data_type
            .iter()
            .any(|t| matches!(t, DataType::F4 | DataType::F6))
        {
            data_types.push("f6f4".to_owned());
        }
        RooflineOptions {
            levels: match self.mem_level.contains(&Level::All) {
                true => Vec::new(),
                false => self.mem_level.iter().map(key).collect(),
            },
            data_types,
            full_names: self.kernel_names,
            by_dispatch: self.sort == Sort::Dispatches,
        }
    }

    pub fn dispatch_detail(&self) -> DispatchDetail {
        match self.sort {
            Sort::Kernels => DispatchDetail::None,
            Sort::Dispatches => DispatchDetail::Rooflines,
        }
    }
}
