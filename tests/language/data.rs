//! Runs the sources in `values/` and `diagnostics/`, which state their own expectations.

use crate::common;
use crate::common::session::{Owned, Session, kernel_of, set_arg};
use crate::{build, folder};
use opencl_sys::*;
use std::fs;
use std::ptr::{null, null_mut};

/// The name and text of each source in a folder.
fn sources(name: &str) -> Vec<(String, String)> {
    let paths = fs::read_dir(folder(name)).unwrap().map(|entry| entry.unwrap().path());
    let paths = paths.filter(|path| path.extension().is_some_and(|it| it == "cl"));
    let sources: Vec<_> =
        paths.map(|path| (path.display().to_string(), fs::read_to_string(path).unwrap())).collect();
    assert!(!sources.is_empty());
    sources
}

fn options_of(source: &str) -> &str {
    source.lines().next().and_then(|line| line.strip_prefix("// options:")).unwrap_or("")
}

/// As a Windows editor might save it.
fn resaved(source: &str) -> Vec<u8> {
    [b"\xef\xbb\xbf/* gr\xf6\xdfe */", source.trim_end().replace('\n', "\r\n").as_bytes()].concat()
}

pub fn load(session: &Session, binary: &[u8]) -> Owned {
    let (length, mut bytes) = (binary.len(), binary.as_ptr());
    let device = &*session.device;
    let program = create!(clCreateProgramWithBinary(
        *session.context,
        1,
        device,
        &length,
        &mut bytes,
        null_mut()
    ));
    let program = Owned::program(program.unwrap());
    assert_eq!(cl!(clBuildProgram(*program, 0, null(), null(), None, null_mut())), CL_SUCCESS);
    program
}

pub fn binary_of(program: &Owned) -> Vec<u8> {
    let mut binary =
        vec![0u8; query!(clGetProgramInfo(**program, CL_PROGRAM_BINARY_SIZES) as usize)];
    let mut places = [binary.as_mut_ptr()];
    let size = size_of_val(&places);
    let code = cl!(clGetProgramInfo(
        **program,
        CL_PROGRAM_BINARIES,
        size,
        places.as_mut_ptr().cast(),
        null_mut()
    ));
    assert_eq!(code, CL_SUCCESS);
    binary
}

fn run_checks(session: &Session, program: &Owned, name: &str) {
    let (kernel, log) = (kernel_of(program, "test"), session.upload(&[0i32; 256]));
    set_arg(&kernel, 0, *log);
    set_arg(&kernel, 1, 0i32);
    session.launch(&kernel, &[1], &[1]);
    let log: Vec<i32> = session.download(&log);
    assert!(log[0] > 0, "{name} checked nothing");
    assert_eq!(log[2..][..log[1] as usize], [], "lines that fail in {name}");
}

#[test]
fn sources_give_the_values_that_they_state() {
    common::isolated(&[&[], &[("SANDHILL_SIMD", "interpret")]], || {
        let session = common::session();
        for (name, source) in sources("values") {
            let options =
                format!("-Werror -I \"{}\" {}", folder("values").display(), options_of(&source));
            for text in [source.clone().into_bytes(), resaved(&source)] {
                let program = session
                    .build(text, &options)
                    .unwrap_or_else(|(_, log)| panic!("{name}\n{log}"));
                run_checks(&session, &program, &name);
                run_checks(&session, &load(&session, &binary_of(&program)), &name);
            }
        }
    });
}

/// The fixture was made from `values/aggregates.cl`, and has a short cut from another build.
#[test]
fn a_format_1_binary_still_runs() {
    let session = common::session();
    let binary = fs::read(folder("fixtures").join("format-1.bin")).unwrap();
    run_checks(&session, &load(&session, &binary), "the stored binary");
}

/// Each entry of a log, as its line number and its title.
fn entries(log: &str) -> Vec<(usize, &str)> {
    let lines: Vec<_> = log.lines().collect();
    let located = lines.windows(2).filter_map(|pair| {
        let place = pair[1].trim_start().strip_prefix("--> <source>:")?;
        Some((place.split(':').next()?.parse().ok()?, pair[0]))
    });
    let mut entries: Vec<_> = located.collect();
    entries.sort();
    entries
}

#[test]
fn sources_draw_exactly_the_diagnostics_that_they_state() {
    for (name, source) in sources("diagnostics") {
        let expected: Vec<_> = (1..)
            .zip(source.lines())
            .filter_map(|(number, line)| {
                Some((number, line.split_once("// ")?.1.split_once(": ")?))
            })
            .filter(|(_, (level, _))| *level != "options")
            .collect();
        for text in [source.clone().into_bytes(), resaved(&source)] {
            let result = build(text, options_of(&source));
            assert_eq!(result.is_err(), source.contains("// error"), "{name}");
            let log = result.map_or_else(|failure| failure.log, |program| program.log);
            let found = entries(&log);
            let lines = |line: usize| found.iter().filter(move |entry| entry.0 == line);
            for &(line, (level, text)) in &expected {
                let is_there =
                    lines(line).any(|(_, title)| title.starts_with(level) && title.contains(text));
                assert!(is_there, "{name}:{line} lacks \"{text}\":\n{log}");
            }
            assert_eq!(found.len(), expected.len(), "{name} has more:\n{log}");
        }
    }
}
