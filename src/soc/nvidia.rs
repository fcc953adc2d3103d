//! NVIDIA GPUs, as `nvidia-smi` lists them.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;
use std::{env, thread};

use super::{Device, LocalGpu, Soc, sysfs_root};
use crate::config::Library;
use crate::error::{Error, Result};

const QUERY: &str =
    "--query-gpu=uuid,pci.device_id,compute_cap,clocks.max.sm,clocks.max.memory,name";
/// A driver that nothing holds open takes some seconds to wake for each GPU.
const QUERY_TIMEOUT: Duration = Duration::from_secs(60);

/// `sm_90` for the compute capability 9.0, which a spreadsheet may have made `9` or `9,0`.
pub fn nvidia_arch(capability: &str) -> Option<String> {
    let capability = capability.trim();
    let (major, minor) = capability
        .split_once(['.', ','])
        .unwrap_or((capability, "0"));
    let (major, minor): (u8, u8) = (major.parse().ok()?, minor.parse().ok()?);
    Some(format!("sm_{major}{minor}"))
}

/// A program of the CUDA toolkit, which is often not on `PATH`.
pub fn find_cuda_tool(name: &str, find: impl Fn(PathBuf) -> Option<PathBuf>) -> Option<PathBuf> {
    let roots = ["CUDA_HOME", "CUDA_PATH"]
        .into_iter()
        .filter_map(env::var_os);
    let root = roots.into_iter().find(|root| !root.is_empty());
    let root = root.unwrap_or_else(|| "/usr/local/cuda".into());
    find(name.into()).or_else(|| find(Path::new(&root).join("bin").join(name)))
}

pub(super) fn discover(library: &Library) -> Result<Vec<LocalGpu>> {
    let listing = query()?;
    let all: Vec<LocalGpu> = (0..).zip(listing.lines()).filter_map(parse).collect();
    let list = env::var_os("CUDA_VISIBLE_DEVICES");
    let mut gpus = match list {
        Some(list) => visible(&all, &list.to_string_lossy())?,
        None => all,
    };
    for (index, gpu) in (0..).zip(&mut gpus) {
        gpu.index = index;
        if let Some(soc) = Soc::find(library, &gpu.device.arch)? {
            match soc.identify(&gpu.device).model {
                Some(_) => drop(soc.repair(&mut gpu.device)),
                // nvidia-smi doesn't count SMs, so the profiler's figures have to serve.
                None => gpu.device.specs.clear(),
            }
        }
    }
    Ok(gpus)
}

/// Nothing if there is no driver or no `nvidia-smi`.
fn query() -> Result<String> {
    let root = sysfs_root();
    let signs = ["dev/nvidiactl", "proc/driver/nvidia"];
    if !signs.iter().any(|sign| root.with_file_name(sign).exists()) {
        return Ok(String::new());
    }
    let started = Command::new("nvidia-smi")
        .args([QUERY, "--format=csv,noheader,nounits"])
        .env_remove("LD_PRELOAD")
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn();
    let mut child = started.map_err(|error| {
        Error::new(
            format!("NVIDIA's driver is loaded, but nvidia-smi cannot be started: {error}"),
            "Put nvidia-smi on PATH, or name the chip with --soc sm_90.",
        )
    })?;
    let (sender, receiver) = mpsc::channel();
    let pipe = child.stdout.take();
    thread::spawn(move || {
        let mut bytes = Vec::new();
        let read = pipe.map(|pipe| pipe.take(1 << 20).read_to_end(&mut bytes));
        sender.send(read.map(|_| bytes))
    });
    let answer = receiver.recv_timeout(QUERY_TIMEOUT).ok().flatten();
    // One that is stuck in the driver may never die, so only a thread waits for it.
    child.kill().ok();
    thread::spawn(move || child.wait());
    let bytes = answer.ok_or_else(|| {
        let advice = "The GPU or its driver is stuck; `sudo dmesg | tail` may say why.";
        Error::new("nvidia-smi does not answer", advice)
    })?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

fn parse((physical_index, line): (u32, &str)) -> Option<LocalGpu> {
    let fields: Vec<&str> = line.splitn(6, ',').map(str::trim).collect();
    let [uuid, pci_id, capability, clock, memory_clock, name] = fields[..] else {
        return None;
    };
    let clocks = [("max_sclk", clock), ("max_mclk", memory_clock)].into_iter();
    // The lower half is the vendor's.
    let pci_id = u32::from_str_radix(pci_id.trim_start_matches("0x"), 16).ok();
    Some(LocalGpu {
        index: physical_index,
        physical_index,
        node: None,
        identity: uuid.replace(|c: char| !c.is_ascii_alphanumeric(), "-"),
        device: Device {
            arch: nvidia_arch(capability)?,
            model: name.to_owned(),
            chip_id: pci_id.map(|id| id >> 16),
            specs: clocks
                .filter_map(|(spec, text)| Some((spec.to_owned(), text.parse().ok()?)))
                .collect(),
            ..Device::default()
        },
    })
}

/// The list counts up to its first entry that is neither an index nor the start of one GPU's UUID.
fn visible(all: &[LocalGpu], list: &str) -> Result<Vec<LocalGpu>> {
    if list.trim_start().starts_with("MIG-") && !all.is_empty() {
        return Err(Error::new(
            "CUDA_VISIBLE_DEVICES names a MIG instance, whose size cannot be looked up",
            "Add --soc sm_90 to profile it against the data sheet's roofs.",
        ));
    }
    let resolve = |entry: &str| {
        let mut fitting = all.iter().filter(|gpu| match entry.parse::<u32>() {
            Ok(index) => gpu.physical_index == index,
            Err(_) => entry.starts_with("GPU-") && gpu.identity.starts_with(entry),
        });
        fitting.next().filter(|_| fitting.next().is_none()).cloned()
    };
    let chosen: Vec<LocalGpu> = list.split(',').map(str::trim).map_while(resolve).collect();
    let repeats = (1..chosen.len()).any(|at| chosen[..at].contains(&chosen[at]));
    // CUDA refuses a list that names a GPU twice.
    Ok(if repeats { Vec::new() } else { chosen })
}

#[cfg(test)]
mod tests {
    use super::*;

    const LISTING: &str = "GPU-aa10-1, 0x233010DE, 9.0, 1980, 2619, NVIDIA H100 80GB HBM3\n\
                           GPU-aa20-2, 0x20B210DE, 8.0, [N/A], 1593, NVIDIA A100, SXM4\n\
                           Unable to determine the device handle for GPU2: Unknown Error";

    fn listed() -> Vec<LocalGpu> {
        (0..).zip(LISTING.lines()).filter_map(parse).collect()
    }

    #[test]
    fn a_line_gives_the_chip_its_id_and_its_clocks() {
        let gpus = listed();
        let [h100, a100] = [&gpus[0].device, &gpus[1].device];
        assert_eq!(gpus.len(), 2);
        assert_eq!((&*h100.arch, h100.chip_id), ("sm_90", Some(0x2330)));
        assert_eq!(h100.spec("max_mclk"), Some(2619.0));
        assert_eq!((&*a100.arch, a100.spec("max_sclk")), ("sm_80", None));
    }

    #[test]
    fn visible_devices_reorder_and_end_at_the_first_bad_entry() {
        let seen = |list| -> Vec<u32> {
            let gpus = visible(&listed(), list).unwrap();
            gpus.iter().map(|gpu| gpu.physical_index).collect()
        };
        assert_eq!(seen("1, 0"), [1, 0]);
        assert_eq!(seen("GPU-aa2,-1,0"), [1]);
        for hidden in ["", "GPU-aa", "0,0", "7,0"] {
            assert_eq!(seen(hidden), [0; 0], "{hidden}");
        }
        assert!(visible(&listed(), "MIG-1234").is_err());
    }

    #[test]
    fn peaks_agree_with_the_data_sheets() {
        let soc = Soc::load(&Library::default(), "sm_90").unwrap();
        for (name, sheet) in [
            ("NVIDIA H100 80GB HBM3", [3.35, 67.0, 989.0, 1979.0]),
            ("NVIDIA H100 PCIe", [2.0, 51.0, 756.0, 1513.0]),
            ("NVIDIA H100 NVL", [3.9, 60.0, 835.0, 1671.0]),
            ("NVIDIA H200", [4.8, 67.0, 989.0, 1979.0]),
            ("NVIDIA H200 NVL", [4.8, 60.0, 835.0, 1671.0]),
            ("NVIDIA GH200 480GB", [4.0, 67.0, 989.0, 1979.0]),
        ] {
            let mut device = Device {
                model: name.into(),
                ..Device::default()
            };
            soc.repair(&mut device);
            let peaks = soc.peaks(&device);
            for (roof, tera) in ["hbm", "valu_f32", "matrix_bf16", "matrix_f8"]
                .iter()
                .zip(sheet)
            {
                let share = peaks[*roof] / (1000.0 * tera);
                assert!((share - 1.0).abs() < 0.02, "{name} {roof}: {share}");
            }
        }
    }
}
