//! The libraries that the environment loads into every program, and whether they exist.

use std::env;
use std::path::PathBuf;

use crate::error::Error;
use crate::supervise::{INJECTING_VARIABLES, find_library, loader_folders};
use crate::text::printable;

const PLUGIN_VARIABLE: &str = "NCCL_PROFILER_PLUGIN";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Injected {
    pub variable: &'static str,
    /// As the variable spells it.
    pub name: String,
    pub found: Option<PathBuf>,
    /// Where `name` is not found: a file that was probably meant.
    pub misnamed: Option<PathBuf>,
}

impl Injected {
    pub fn problem(&self) -> Option<Error> {
        if self.found.is_some() {
            return None;
        }
        let (variable, name) = (self.variable, printable(&self.name));
        let advice = match &self.misnamed {
            Some(file) => format!(
                "There is {}. Put that path in {variable}.",
                printable(&file.to_string_lossy())
            ),
            None => format!("Give the library's full path, or run `unset {variable}`."),
        };
        let cause = format!("{variable} names {name}, which does not exist");
        Some(Error::new(cause, advice))
    }
}

pub fn injected_libraries() -> Vec<Injected> {
    let mut known = None;
    let mut libraries = Vec::new();
    for variable in INJECTING_VARIABLES {
        let value = env::var_os(variable).unwrap_or_default();
        for name in names(variable, &value.to_string_lossy()) {
            libraries.push(look_up(
                variable,
                name,
                known.get_or_insert_with(library_folders),
            ));
        }
    }
    libraries
}

fn names<'a>(variable: &str, value: &'a str) -> Vec<&'a str> {
    let separators: &[char] = match variable {
        PLUGIN_VARIABLE if ["none", "STATIC_PLUGIN"].contains(&value) => return Vec::new(),
        PLUGIN_VARIABLE => &[],
        "ROCP_TOOL_LIBRARIES" => &[':'],
        _ => &[':', ' '],
    };
    let names = value.split(separators).map(|name| name.trim_matches('"'));
    names.filter(|name| !name.is_empty()).collect()
}

fn look_up(variable: &'static str, name: &str, folders: &[PathBuf]) -> Injected {
    let mut spellings = vec![name.to_owned()];
    if variable == PLUGIN_VARIABLE {
        spellings.extend(["rccl", "nccl"].map(|family| format!("lib{family}-profiler-{name}.so")));
    }
    // The loader expands `$LIB` and `$PLATFORM` in ways that only it knows.
    let unknowable = name.contains('$').then(|| PathBuf::from(name));
    let found = spellings
        .iter()
        .find_map(|name| find_library(name, folders));
    let found = found.or(unknowable);
    let misnamed = || likely_meant(name).find_map(|name| find_library(&name, folders));
    Injected {
        variable,
        name: name.to_owned(),
        misnamed: found.is_none().then(misnamed).flatten(),
        found,
    }
}

/// The usual slips: NCCL's name for RCCL's file, a lost `lib` or `.so`, a file in the working
/// folder without `./`, and the path of another installation.
fn likely_meant(name: &str) -> impl Iterator<Item = String> {
    let (folder, file) = name.split_at(name.rfind('/').map_or(0, |slash| slash + 1));
    let files = [
        file.replace("nccl", "rccl"),
        file.replace("rccl", "nccl"),
        format!("{file}.so"),
        format!("lib{file}"),
        format!("lib{file}.so"),
    ];
    let beside = files.into_iter().map(move |file| format!("{folder}{file}"));
    beside.chain([format!("./{file}"), file.to_owned()])
}

/// Where a bare name is looked for: by the dynamic loader, and by ROCm's own libraries.
fn library_folders() -> Vec<PathBuf> {
    let rocm = env::var_os("ROCM_PATH").map_or_else(|| "/opt/rocm".into(), PathBuf::from);
    [loader_folders(), vec![rocm.join("lib")]].concat()
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn each_variable_is_split_as_its_reader_splits_it() {
        assert_eq!(
            names("LD_PRELOAD", "a.so b.so::c.so"),
            ["a.so", "b.so", "c.so"]
        );
        assert_eq!(names(PLUGIN_VARIABLE, "/my libs/p.so"), ["/my libs/p.so"]);
        assert!(names(PLUGIN_VARIABLE, "none").is_empty());
    }

    #[test]
    fn a_plugin_is_found_by_its_suffix_and_a_misnamed_one_is_pointed_out() {
        let folder = tempfile::tempdir().unwrap();
        let folders = [folder.path().to_owned()];
        for file in ["librccl-profiler.so", "librccl-profiler-example.so"] {
            fs::write(folder.path().join(file), "").unwrap();
        }
        assert_eq!(
            look_up(PLUGIN_VARIABLE, "example", &folders).problem(),
            None
        );

        let misnamed = look_up(PLUGIN_VARIABLE, "libnccl-profiler.so", &folders);
        assert!(
            misnamed
                .problem()
                .unwrap()
                .advice
                .contains("/librccl-profiler.so")
        );

        let missing = look_up("LD_PRELOAD", "libabsent.so", &folders);
        assert!(
            missing
                .problem()
                .unwrap()
                .advice
                .contains("unset LD_PRELOAD")
        );
    }
}
