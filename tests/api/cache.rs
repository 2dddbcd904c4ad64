//! The disk cache, as processes that share it see it.

use crate::prelude::*;
use std::fs;

const ROUNDS: u32 = 3000;

/// Slow to compile. It uses a variable, a table, a pointer to that, an included file and an option.
fn source() -> String {
    let rounds: String = (0..ROUNDS).map(|n| format!("x = x * {n}u + middle[x & 1];")).collect();
    format!(
        "#include \"step.h\"
        constant uint table[] = {{ 1, STEP, 5 }};
        constant uint *constant middle = table + 1;
        global uint launches = FIRST;
        kernel void k(global uint *v) {{
            uint x = v[get_global_id(0)];
            {rounds}
            v[get_global_id(0)] = x + launches++;
        }}"
    )
}

/// Builds and checks the kernel in a process whose variables give the folder and the values.
fn use_cache() {
    let variable = |name| std::env::var(name).unwrap();
    let [step, first] = ["STEP", "FIRST"].map(|name| variable(name).parse::<u32>().unwrap());
    if let Ok(bytes) = std::env::var("LARGEST_FILE") {
        set_limit(libc::RLIMIT_FSIZE, bytes.parse().unwrap());
    }
    let options = format!("-cl-std=CL3.0 -D FIRST={first} -I \"{}\"", variable("FOLDER"));
    let session = session();
    // The second program finds its variables' place taken.
    let programs = [(); 2].map(|()| session.build(source(), &options).unwrap());
    for program in &programs {
        let (kernel, buffer) = (kernel_of(program, "k"), session.upload(&[3u32]));
        set_arg(&kernel, 0, *buffer);
        let mut expected = 3u32;
        for launch in first..first + 2 {
            session.launch(&kernel, &[1], &[1]);
            let round = |x: u32, n| x.wrapping_mul(n).wrapping_add([step, 5][x as usize & 1]);
            expected = (0..ROUNDS).fold(expected, round).wrapping_add(launch);
        }
        assert_eq!(session.download::<u32>(&buffer), [expected]);
    }
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files_in(&path) } else { vec![path] }).collect()
}

/// Runs `use_cache` as the calling test, and tells whether it found its code in the cache.
fn hits(folder: &Path, changes: &[(&str, &str)]) -> bool {
    let cache = folder.join("cache");
    let usual = [
        ("SANDHILL_CACHE", "1"),
        ("SANDHILL_LOG", "1"),
        ("SANDHILL_TUNE", "0"),
        ("XDG_CACHE_HOME", cache.to_str().unwrap()),
        ("FOLDER", folder.to_str().unwrap()),
        ("STEP", "9"),
        ("FIRST", "0"),
    ];
    let outputs = isolated(&[&[&usual, changes].concat()], || ());
    String::from_utf8_lossy(&outputs[0].stderr).contains("came from the cache")
}

fn with_header(test: impl FnOnce(&Path)) {
    if is_isolated() {
        isolated(&[], use_cache);
    }
    let folder = Scratch::new();
    fs::write(folder.join("step.h"), "#define STEP 9").unwrap();
    test(&folder);
}

#[test]
fn cached_code_is_used_only_for_the_same_files_options_and_settings() {
    with_header(|folder| {
        assert_eq!([(); 2].map(|()| hits(folder, &[])), [false, true]);
        assert!(!hits(folder, &[("FIRST", "4")]));
        assert!(!hits(folder, &[("SANDHILL_CACHE", "0")]));
        assert_eq!([(); 2].map(|()| hits(folder, &[("SANDHILL_SIMD", "scalar")])), [false, true]);
        fs::write(folder.join("step.h"), "#define STEP 8").unwrap();
        assert!(!hits(folder, &[("STEP", "8")]));
    });
}

#[test]
fn racing_processes_fill_the_cache_and_a_damaged_one_is_refilled() {
    with_header(|folder| {
        on_threads(3, |_| _ = hits(folder, &[]));
        let [entry] = &files_in(&folder.join("cache"))[..] else {
            panic!("there is not one entry")
        };
        let good = fs::read(entry).unwrap();
        fs::write(entry, &good[..good.len() / 2]).unwrap();
        assert_eq!([(); 2].map(|()| hits(folder, &[])), [false, true]);
    });
}

#[test]
fn a_cache_that_cannot_be_written_is_skipped() {
    with_header(|folder| {
        assert!(!hits(folder, &[("LARGEST_FILE", "100")]));
        assert!(!hits(folder, &[("XDG_CACHE_HOME", folder.join("step.h").to_str().unwrap())]));
        assert_eq!(files_in(folder), [folder.join("step.h")]);
    });
}

#[test]
fn a_binarys_code_is_cached_however_quickly_it_compiles() {
    if is_isolated() {
        isolated(&[], || {
            let session = session();
            let binary = binary_of(&session.build(AFFINE, "").unwrap());
            check_affine(&session, &kernel_of(&session.load(&binary), "affine"));
        });
    }
    let folder = Scratch::new();
    assert_eq!([(); 2].map(|()| hits(&folder, &[])), [false, true]);
}
