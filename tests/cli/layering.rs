//! Data flows one way through the source tree.

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

use crate::support::project_path;

fn source_files(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries
            .flat_map(|entry| source_files(&entry.unwrap().path()))
            .collect(),
        Err(_) => Some(path.with_extension("rs"))
            .into_iter()
            .filter(|file| file.exists())
            .collect(),
    }
}

#[test]
fn a_module_imports_only_from_those_above_it_and_only_the_command_line_prints() {
    let library = fs::read_to_string(project_path("src/lib.rs")).unwrap();
    let declared = library
        .lines()
        .filter_map(|line| line.strip_prefix("mod ")?.strip_suffix(';'));
    let modules: Vec<&str> = declared.filter(|module| *module != "testing").collect();
    assert_eq!(modules.last(), Some(&"cli"));
    let import = Regex::new(r"crate::\{?(\w+)").unwrap();
    let printing = Regex::new(r"\be?print(ln)?!").unwrap();
    for (place, module) in modules.iter().enumerate() {
        for file in source_files(&project_path("src").join(module)) {
            let source = fs::read_to_string(&file).unwrap();
            let product = source.split("#[cfg(test)]\nmod tests {").next().unwrap();
            for used in import.captures_iter(product) {
                assert!(
                    !modules[place + 1..].contains(&&used[1]),
                    "{file:?} uses {}",
                    &used[1]
                );
            }
            assert!(!printing.is_match(product), "{file:?} prints");
        }
    }
}
