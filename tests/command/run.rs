//! `sandhill run`, with profiles and timelines.

use crate::Place;
use serde_json::Value;

const RIGHT: &str = "1000000 of 1000000 sums are right";

#[test]
fn a_program_sees_only_this_driver_and_keeps_its_arguments_and_status() {
    let place = Place::new();
    let listed = place.sandhill(&["run", "clinfo", "--list"]).expect(0, &["Platform #0: Sandhill"]);
    assert_eq!(listed.output.matches("Platform").count(), 1);
    let script = "echo \"$0|$1|$SANDHILL_THREADS\"; exit 7";
    place
        .sandhill(&["run", "--threads", "3", "sh", "-c", script, "--log", "a $b"])
        .expect(7, &["--log|a $b|3"]);
    place.write("text", "");
    place.sandhill(&["run", "./absent"]).expect(127, &["cannot run \"./absent\""]);
    place.sandhill(&["run", "./text"]).expect(126, &["cannot run \"./text\""]);
    // No folder can be made under a file.
    let homeless = place.0.join("text");
    place
        .sandhill_with(
            &[("XDG_CACHE_HOME", homeless.to_str().unwrap())],
            &["run", "clinfo", "--list"],
        )
        .expect(0, &["Sandhill"]);
}

#[test]
fn a_bad_value_is_named() {
    let place = Place::new();
    place.sandhill(&["run", "--simd", "512", "true"]).expect(2, &["'512'", "128 or 256"]);
    place
        .sandhill_with(&[("SANDHILL_THREADS", "many")], &["run", "true"])
        .expect(2, &["'many'", "SANDHILL_THREADS"]);
    place.sandhill_with(&[("SANDHILL_THREADS", "")], &["run", "true"]).expect(0, &[]);
}

#[test]
fn a_profile_counts_kernels_transfers_and_builds() {
    let place = Place::new();
    place.build_example("cc", "vector_add.c");
    let profile = place.sandhill(&["run", "--profile", "./example"]).expect(0, &[RIGHT]).errors;
    let rows: Vec<Vec<&str>> =
        profile.lines().map(|line| line.split_whitespace().collect()).collect();
    for (kind, count, name) in [
        ("kernel", "1", "add"),
        ("transfer", "3", "write"),
        ("transfer", "1", "read"),
        ("build", "1", "programs"),
    ] {
        let is_it = |row: &Vec<&str>| {
            row[..2] == [kind, count] && row[5] == name && row[2].parse::<f64>().unwrap() > 0.0
        };
        assert!(rows.iter().any(is_it), "no {kind} {name} in:\n{profile}");
    }
    assert_eq!(place.sandhill(&["run", "./example"]).errors, "");
}

#[test]
fn processes_share_one_timeline() {
    let place = Place::new();
    place.build_example("cc", "vector_add.c");
    let script = "cd bin; ../example & ../example; wait";
    for _ in 0..2 {
        place.sandhill(&["run", "--timeline", "out.json", "sh", "-c", script]).expect(0, &[RIGHT]);
    }
    let events: Vec<Value> = serde_json::from_slice(&place.read("out.json")).unwrap();
    assert!(events.iter().all(|event| event["ph"] == "X" && event["dur"].is_number()));
    let runs = events.iter().filter(|event| event["cat"] == "kernel" && event["name"] == "add");
    let processes: std::collections::HashSet<_> = runs.map(|event| event["pid"].as_u64()).collect();
    assert_eq!(processes.len(), 2);

    place.write("notes", "keep this");
    place
        .sandhill(&["run", "env", "SANDHILL_TIMELINE=notes", "./example"])
        .expect(0, &[RIGHT, "the file holds something else"]);
    assert_eq!(place.read("notes"), b"keep this");
}

#[test]
fn perf_is_told_the_names_of_kernels() {
    let place = Place::new();
    place.build_example("cc", "vector_add.c");
    let ended = place
        .sandhill(&["run", "--perf-map", "sh", "-c", "echo $$; exec ./example"])
        .expect(0, &[RIGHT]);
    let path = format!("/tmp/perf-{}.map", ended.output.lines().next().unwrap());
    let map = std::fs::read_to_string(&path).unwrap();
    std::fs::remove_file(path).unwrap();
    let fields: Vec<_> = map.lines().last().unwrap().split(' ').collect();
    assert!(fields[2] == "add" && u64::from_str_radix(fields[1], 16).unwrap() > 0, "{map}");
}
