use std::fs;
use std::path::PathBuf;

use super::*;
use crate::recording::{Dispatch, Resources};

fn random_pass(seed: u64, height: usize, kernels: u32) -> Pass {
    let mut random = fastrand::Rng::with_seed(seed);
    let dispatches = (0..height as u64)
        .map(|id| Dispatch {
            id,
            kernel: random.u32(..kernels),
            process: random.u32(..3),
            rank: random.bool().then(|| random.u32(..)),
            gpu: random.u32(..8),
            grid_size: random.u64(..),
            workgroup_size: 256,
            resources: random.bool().then(|| Resources {
                lds: random.u32(..),
                scratch: random.u32(..),
                vgprs: random.u16(..),
                agprs: 0,
                sgprs: random.u16(..),
            }),
            start_ns: random.u64(..),
            duration_ns: if id == 1 {
                f64::NAN
            } else {
                random.f64() * 1e6
            },
        })
        .collect();
    let mut column = |gaps: bool| -> Vec<f64> {
        (0..height)
            .map(|row| match gaps && row % 3 == 0 {
                true => f64::NAN,
                false => random.u64(..1 << 53) as f64,
            })
            .collect()
    };
    Pass {
        kernels: (0..kernels).map(|n| format!("k{n}<é, \"a;b\">")).collect(),
        dispatches,
        counters: [
            ("SQ_WAVES", false),
            ("TCC_HIT[0]", true),
            ("TCC_HIT[1]", false),
        ]
        .map(|(name, gaps)| (name.to_owned(), column(gaps)))
        .into(),
        warnings: vec!["crc32:00000000 is only text".into()],
        ..Pass::default()
    }
}

fn stored(pass: &Pass) -> (tempfile::TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("pass.parquet");
    write_pass(&path, pass).unwrap();
    (folder, path)
}

/// As text, since NaN doesn't equal itself.
fn text(pass: &Pass) -> String {
    format!("{pass:?}")
}

#[test]
fn a_pass_comes_back_exactly() {
    let sizes = [(0, 0), (1, 1), (50, 3), (5000, 300), (9, 70_000)];
    for (seed, (height, kernels)) in (0..).zip(sizes) {
        let pass = random_pass(seed, height, kernels);
        let (_folder, path) = stored(&pass);
        assert!(text(&read_pass(&path, &Wanted::All).unwrap()) == text(&pass));
    }
}

#[test]
fn a_pass_of_several_row_groups_comes_back_exactly() {
    let pass = random_pass(7, 500, 5);
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, encode(&pass, 2000).unwrap()).unwrap();
    assert!(text(&read_pass(file.path(), &Wanted::All).unwrap()) == text(&pass));
}

#[test]
fn only_the_wanted_counters_are_read() {
    let (_folder, path) = stored(&random_pass(1, 4, 2));
    let wanted = Wanted::Only(["TCC_HIT[]".to_owned(), "ABSENT".to_owned()].into());
    let pass = read_pass(&path, &wanted).unwrap();
    assert!(pass.counters.keys().eq(["TCC_HIT[0]", "TCC_HIT[1]"]));
    assert_eq!(pass.dispatches.len(), 4);
    assert_eq!(count_values(&path), Ok(12));
}

#[test]
fn a_kernel_name_is_not_repeated_for_each_dispatch() {
    let mut pass = random_pass(2, 1000, 1);
    let short = encode(&pass, VALUES_PER_ROW_GROUP).unwrap().len();
    let mut random = fastrand::Rng::with_seed(2);
    pass.kernels[0] = (0..1000).map(|_| random.alphabetic()).collect();
    assert!(encode(&pass, VALUES_PER_ROW_GROUP).unwrap().len() < short + 4000);
}

#[test]
fn damage_is_an_error_or_changes_nothing() {
    let pass = random_pass(3, 40, 3);
    let (_folder, path) = stored(&pass);
    let whole = fs::read(&path).unwrap();
    let mut random = fastrand::Rng::with_seed(3);
    let mut errors = 0;
    for round in 0..300 {
        let mut bytes = whole.clone();
        let place = random.usize(..bytes.len());
        match round % 3 {
            0 => bytes[place] ^= 1 << random.u8(..8),
            1 => bytes.truncate(place),
            _ => drop(bytes.remove(place)),
        }
        fs::write(&path, bytes).unwrap();
        match read_pass(&path, &Wanted::All) {
            Ok(read) => assert_eq!(text(&read), text(&pass)),
            Err(error) => {
                assert_eq!(verify(&path).as_ref(), Err(&error));
                assert!(
                    error
                        .to_string()
                        .contains("pass.parquet: this stored pass is damaged")
                );
                errors += 1;
            }
        }
    }
    assert!(errors > 250, "{errors}");
}

#[test]
fn a_newer_format_asks_for_a_newer_program() {
    let entries = vec![
        (HEADER_KEY.to_owned(), r#"{"format": 2}"#.to_owned()),
        checksums::blank_entry(1),
    ];
    let mut bytes = Vec::new();
    ParquetWriter::new(&mut bytes)
        .with_key_value_metadata(Some(KeyValueMetadata::from_static(entries)))
        .finish(&mut df!("other" => [1.0]).unwrap())
        .unwrap();
    checksums::fill_in(&mut bytes).unwrap();
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    let error = read_pass(file.path(), &Wanted::All).unwrap_err();
    assert!(error.cause.contains("format 2"), "{error}");
    assert!(error.advice.contains("newer rcompute"));
}
