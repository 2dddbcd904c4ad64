//! `sandhill explain`: says how each kernel is vectorised, and what becomes of each of its lines.

use crate::kernel_file::{self, KernelFile};
use crate::{Outcome, style};
use anstream::println;
use clap::builder::styling::Style;
use clap::{ArgMatches, Command};
use sandhill::compiler::group::explain::{Cause, Explanation, Obstacle, Part, Remark, Spacing};
use sandhill::compiler::program::{Lines, SourceLine};
use std::collections::BTreeMap;
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

pub fn command() -> Command {
    Command::new("explain")
        .about("Say, line by line, how a program's kernels are vectorised, and why")
        .args(kernel_file::arguments())
}

pub fn execute(arguments: &ArgMatches) -> Outcome {
    let mut file = KernelFile::build(arguments)?;
    let (program, lines) = file.program.with_numbered_lines();
    file.program = Arc::new(program);
    for (count, &index) in file.chosen.iter().enumerate() {
        let (launch, [x, y, z]) = file.sample_launch(index)?;
        let explanation = launch.explain().map_err(|error| error.0)?;
        let gap = if count > 0 { "\n" } else { "" };
        println!(
            "{gap}{}kernel '{}'{0:#}, in groups of {x} x {y} x {z}",
            style::HEADING,
            launch.name()
        );
        summarise(&explanation, &lines);
        annotate(&explanation, &lines, &file.path);
    }
    if file.chosen.is_empty() {
        println!("{:?} has no kernels", file.path);
    }
    Ok(ExitCode::SUCCESS)
}

fn summarise(explanation: &Explanation, lines: &Lines) {
    if explanation.is_regrouped {
        println!("  Its work-items do not cooperate, so they are regrouped freely.");
    }
    if explanation.is_interchanged {
        println!("  A loop strides far, so the whole group runs it a few iterations at a time.");
    }
    for part in &explanation.parts {
        let (colour, text) = arrangement(part, explanation.lane_dimension);
        println!("  {}: {colour}{text}{colour:#}", extent(part, lines));
        if part.is_bounded {
            println!("    a test of an id ends the loop over work-items early");
        }
        if part.is_speculative {
            println!(
                "    edges are tested for once, ahead of those work-items; the notes are for when there is none"
            );
        }
        if part.is_doubtful {
            println!("    the gain is in doubt, so tuning also times one work-item at a time");
        }
    }
    if explanation.remarks.contains(&(0, Remark::Call)) {
        println!("  Some functions are not inlined, so they are called for one lane at a time.");
    }
    if explanation.parts.is_empty() {
        println!("  It has no effect, so nothing runs.");
    }
}

/// Such as "lines 3-9".
fn extent(part: &Part, lines: &Lines) -> String {
    let mut spans = BTreeMap::<(&str, &str), (u32, u32)>::new();
    for line in part.lines.iter().filter_map(|&line| lines.get(line)).filter(|it| it.number > 0) {
        let span = spans.entry((&line.path, &line.function)).or_insert((u32::MAX, 0));
        *span = (span.0.min(line.number), span.1.max(line.number));
    }
    let mut spans = Vec::from_iter(spans.into_values());
    spans.sort_unstable();
    let text = |&(first, last): &(u32, u32)| {
        if first == last { first.to_string() } else { format!("{first}-{last}") }
    };
    match spans[..] {
        [] => "one part".into(),
        [(first, last)] if first == last => format!("line {first}"),
        _ => format!("lines {}", spans.iter().map(text).collect::<Vec<_>>().join(", ")),
    }
}

fn arrangement(Part { layout, obstacle, .. }: &Part, dimension: u8) -> (Style, String) {
    let Some(obstacle) = obstacle else {
        let mut text =
            format!("vectorised, {} work-items wide along dimension {dimension}", layout.lanes);
        if layout.parts() > 1 {
            text += &format!(", {} vectors at a time", layout.parts());
        }
        if layout.down > 1 {
            text += &format!(" from {} rows", layout.down);
        }
        return (style::GOOD, text);
    };
    let reason = match obstacle {
        Obstacle::NoVectors => "SANDHILL_SIMD turns vectors off",
        Obstacle::OwnVectors => {
            return (
                style::GOOD,
                "vectorised within each work-item, whose own vector types fill the registers"
                    .into(),
            );
        }
        Obstacle::OneItem => "only one work-item of a row has work",
        Obstacle::PrivateMemory => "each work-item has too much private memory",
        Obstacle::Spinning => {
            "a loop waits on a lock or flag, which another lane could never release"
        }
        Obstacle::Cost => "what is marked below would cost more in vectors than they save",
    };
    (style::DOUBTFUL, format!("not vectorised, because {reason}"))
}

fn annotate(explanation: &Explanation, lines: &Lines, main: &Path) {
    let mut by_line = BTreeMap::<&SourceLine, Vec<(Remark, usize)>>::new();
    for &(line, remark) in &explanation.remarks {
        let Some(line) = lines.get(line) else { continue };
        let remarks = by_line.entry(line).or_default();
        match remarks.iter_mut().find(|(known, _)| *known == remark) {
            Some((_, count)) => *count += 1,
            None => remarks.push((remark, 1)),
        }
    }
    let mut texts = BTreeMap::new();
    for (line, remarks) in by_line {
        let path =
            if &*line.path == kernel_file::MAIN_PATH { main } else { Path::new(&*line.path) };
        let text = texts.entry(path).or_insert_with(|| {
            let bytes = path.is_file().then(|| std::fs::read(path).ok()).flatten();
            String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned()
        });
        match (line.number as usize).checked_sub(1) {
            Some(index) => {
                let quoted = text.lines().nth(index).unwrap_or_default();
                let quoted = quoted.trim_start_matches('\u{feff}').trim();
                println!("\n  {}{}:{}:{0:#} {quoted}", style::HEADING, path.display(), line.number);
            }
            None => println!("\n  {}{line}:{0:#}", style::HEADING),
        }
        for (remark, count) in remarks {
            let (is_costly, label, detail) = describe(remark, count);
            let colour = if is_costly { style::DOUBTFUL } else { style::GOOD };
            println!("    {colour}{label}{colour:#}: {detail}");
        }
    }
}

/// Whether it is costly, its label, and the rest. Unrolling repeats most remarks, so only kept
/// values are counted.
fn describe(remark: Remark, count: usize) -> (bool, String, String) {
    let (is_costly, label, detail) = match remark {
        Remark::Access { is_store, space, spacing, is_masked } => {
            let (is_costly, manner, detail) = describe_spacing(spacing, is_store);
            let space = format!("{space:?}").to_lowercase();
            let (verb, mask) =
                (if is_store { "store" } else { "load" }, if is_masked { ", masked" } else { "" });
            return (is_costly, format!("{manner} {space} {verb}{mask}"), detail);
        }
        Remark::Kept { bytes, is_shared } => {
            let values = if count == 1 { "a value".into() } else { format!("{count} values") };
            let detail = match is_shared {
                true => format!("{values} that the group shares, stored once"),
                false => format!("{values} of {bytes} bytes, stored for each work-item"),
            };
            return (!is_shared, "kept across a barrier".into(), detail);
        }
        Remark::DivergentBranch => (
            true,
            "masked branch",
            "work-items may disagree, so each side runs if any lane takes it",
        ),
        Remark::DivergentLoop => (
            true,
            "masked loop",
            "work-items may leave at different times, so it runs until the last lane has",
        ),
        Remark::Atomic { is_combined: true } => {
            (false, "combined atomic", "the lanes share one address, so they make one operation")
        }
        Remark::Atomic { is_combined: false } => (true, "atomic", "made for one lane at a time"),
        Remark::Call => (true, "call", "not inlined, so it is made for one lane at a time"),
    };
    (is_costly, label.into(), detail.into())
}

fn describe_spacing(spacing: Spacing, is_store: bool) -> (bool, &'static str, String) {
    let (scattered, scatter) =
        if is_store { ("scattered", "scatter") } else { ("gathered", "gather") };
    match spacing {
        Spacing::Same => (false, "uniform", "one address for the whole vector".into()),
        Spacing::Contiguous => (false, "contiguous", "one vector access".into()),
        Spacing::Joined => (
            false,
            "contiguous",
            "whole vectors or structs, as vector accesses and shuffles".into(),
        ),
        Spacing::Strided(bytes) => {
            (true, "strided", format!("neighbouring work-items are {bytes} bytes apart"))
        }
        Spacing::Patterned => (
            false,
            "patterned",
            format!("work-items are at uneven but constant distances, which needs no {scatter}"),
        ),
        Spacing::Likely(0) => (
            false,
            "checked",
            format!("one address for the vector unless a test fails; then a {scatter}"),
        ),
        Spacing::Likely(bytes) => (
            false,
            "checked",
            format!("work-items are {bytes} bytes apart unless a test fails; then a {scatter}"),
        ),
        Spacing::Scattered(cause) => {
            let reason = match cause {
                Cause::Loaded => "its index is loaded from memory",
                Cause::UnknownFactor => {
                    "its index is an id times a variable; tuning folds in an argument that never changes"
                }
                Cause::Paths => "its index depends on each work-item's own branches or loop steps",
                Cause::Arithmetic => "its index is not linear in the ids",
            };
            (true, scattered, reason.into())
        }
    }
}
