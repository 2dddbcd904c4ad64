//! `sandhill run --check`.

use crate::common::session::{Owned, Session, event_of, kernel_of, set_arg, set_local_arg};
use crate::common::{isolated, session};
use crate::{Place, expectations};
use opencl_sys::*;

const FAULTS: &str = include_str!("kernels/faults.cl");
const CHECKED: &[(&str, &str)] = &[("SANDHILL_CHECK", "1"), ("SANDHILL_THREADS", "1")];

/// Whether a launch succeeds. Its second argument is local memory.
fn succeeds(session: &Session, kernel: &Owned, global: &[usize], local: &[usize]) -> bool {
    set_local_arg(kernel, 1, 64);
    let event = event_of(|event| session.try_launch(kernel, global, local, &[], event));
    cl!(clWaitForEvents(1, &*event)) == CL_SUCCESS
}

fn reports_of(environment: &[(&str, &str)], body: impl FnOnce()) -> String {
    String::from_utf8(isolated(&[environment], body).remove(0).stderr).unwrap()
}

#[test]
fn each_fault_is_reported_on_its_line_and_fails_only_its_own_launch() {
    let run_all = || {
        let session = session();
        let program = session.build(FAULTS, "-cl-std=CL3.0").unwrap();
        for text in FAULTS.split("\nKERNEL(").skip(1) {
            let name = text.split_once(')').unwrap().0;
            let (kernel, buffer) = (kernel_of(&program, name), session.upload(&[0; 64]));
            set_arg(&kernel, 0, *buffer);
            assert_eq!(succeeds(&session, &kernel, &[64], &[16]), !text.contains("//!"), "{name}");
        }
    };
    for simd in ["256", "interpret"] {
        let reports = reports_of(&[CHECKED, &[("SANDHILL_SIMD", simd)]].concat(), run_all);
        assert_eq!(reports.lines().count(), expectations(FAULTS).count(), "{reports}");
        for (report, (line, text)) in reports.lines().zip(expectations(FAULTS)) {
            let place = format!("', at <source>:{line}: ");
            assert!(report.contains(&place) && report.contains(text), "{line}: {report}");
        }
    }
}

#[test]
fn the_memory_around_a_buffer_is_left_alone() {
    let reports = reports_of(CHECKED, || {
        let session = session();
        let source = "#line 40 \"grid.cl\"
            kernel void k(global int *v, local int *unused) {
                v[get_global_id(1) * 8 + get_global_id(0) - 1] = 1;
            }";
        let (kernel, mut host) = (session.kernel(source, "k"), [0_i32; 96]);
        let middle = host[32..].as_mut_ptr().cast();
        let buffer = create!(clCreateBuffer(*session.context, CL_MEM_USE_HOST_PTR, 128, middle));
        let buffer = Owned::memory(buffer.unwrap());
        set_arg(&kernel, 0, *buffer);
        assert!(!succeeds(&session, &kernel, &[8, 8], &[4, 2]));
        assert!(session.take_messages().concat().contains("grid.cl:41"));
        assert_eq!([&host[..32], &host[64..]], [[0; 32]; 2]);
    });
    assert_eq!(
        reports,
        "sandhill: kernel 'k', at grid.cl:41: work-item (0, 0) writes 4 bytes at offset -4 of \
         argument 0 ('v'), which has 128 bytes\n"
    );
}

#[test]
fn a_program_that_ignores_a_fault_still_fails_the_command() {
    let place = Place::new();
    place.build_example("cc", "vector_add.c");
    place.sandhill(&["run", "--check", "./example"]).expect(0, &["sums are right"]);
    place.sandhill(&["run", "--check", "sh", "-c", "exit 7"]).expect(7, &[]);
    place.sandhill(&["run", "--check", "./absent"]).expect(127, &["cannot run"]);
    let stopped = ["run", "--check", "sh", "-c", "sleep 1; kill $PPID; exec sleep 60"];
    place.sandhill_with(&[("TMPDIR", "bin")], &stopped).expect(128 + libc::SIGTERM, &[]);
    assert_eq!(place.0.join("bin").read_dir().unwrap().count(), 2, "a temporary file is left");

    place.build_example("cc", "off_by_one.c");
    let report = "at <source>:3: work-item 999 reads 4 bytes at offset 4000";
    place.sandhill(&["run", "--check", "./example"]).expect(1, &[report]);
    place
        .sandhill(&["run", "--check", "--reports", "found", "sh", "-c", "./example; true"])
        .expect(1, &[report, "kernels have faults"]);
    assert!(String::from_utf8(place.read("found")).unwrap().contains(report));
}
