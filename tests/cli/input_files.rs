//! Recordings as they reach a user's disk. Each form and layout has a unit test besides.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use tempfile::TempDir;

use crate::support::{analyze, analyze_json, assert_close, finish, invented, kernel, rcompute};

fn copy_kernel() -> TempDir {
    invented::merged(&[invented::launch("copy<\"ü\", 4>", 2_000).reading(6_400_000.0)])
}

#[test]
fn a_spreadsheet_s_unicode_text_gives_the_same_report() {
    let folder = copy_kernel();
    let clean = analyze_json(folder.path(), &[]);
    assert_close(
        &kernel(&clean, "copy<\"ü\", 4>")["roofline"]["bytes"]["hbm"],
        6.4e6,
        0.0,
    );
    for name in ["pmc_perf.csv", "sysinfo.csv"] {
        let path = folder.path().join(name);
        let tabs = fs::read_to_string(&path)
            .unwrap()
            .replace(',', "\t")
            .replace("\t ", ", ");
        let text = format!("\u{feff}My run\n\n{tabs}").replace('\n', "\r\n");
        fs::write(
            path,
            text.encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect::<Vec<u8>>(),
        )
        .unwrap();
    }
    assert_eq!(analyze_json(folder.path(), &[]), clean);
}

#[test]
fn a_read_only_folder_with_spaces_is_read_and_left_as_it_was() {
    let root = TempDir::new().unwrap();
    let folder = root.path().join("my runs (old)");
    fs::rename(copy_kernel().keep(), &folder).unwrap();
    fs::set_permissions(&folder, Permissions::from_mode(0o555)).unwrap();
    let modified = || folder.metadata().unwrap().modified().unwrap();
    let before = modified();
    analyze(root.path(), &[]).exits(0).prints("copy");
    finish(rcompute(&folder).args(["analyze", "-p", "sysinfo.csv"]))
        .exits(0)
        .prints("copy");
    assert_eq!(modified(), before);
    fs::set_permissions(&folder, Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn a_half_copied_file_is_an_error_with_its_line() {
    let folder = copy_kernel();
    let path = folder.path().join("pmc_perf.csv");
    let bytes = fs::read(&path).unwrap();
    fs::write(path, &bytes[..bytes.len() - 20]).unwrap();
    analyze(folder.path(), &[])
        .exits(1)
        .complains("pmc_perf.csv, line 2: the file is cut short");
}
