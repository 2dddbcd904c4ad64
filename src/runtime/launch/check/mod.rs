//! The driver's side of `SANDHILL_CHECK`: answers the calls of checked kernels, prints each kind of
//! fault once for each line, and fails the launch. See `compiler::check`.

mod group;

use super::{Argument, LaunchError, NdRange, Source};
use crate::compiler::check::{Action, Checks, Event, LOCAL_ID_BITS};
use crate::compiler::ir::Space;
use crate::compiler::program::ParamKind;
use crate::locks::Mutex;
use crate::runtime::context::Context;
use crate::runtime::settings::{print, settings};
use group::{Conflict, Group};
use rustc_hash::FxHashSet;
use std::cell::RefCell;
use std::fmt;
use std::fs::File;
use std::io::Write;
use std::ops::Range;
use std::sync::Arc;

/// Under a pointer to the host's own memory, anything may lie but the first page.
const ANYWHERE: Range<usize> = 4096..1 << 62;

/// What the launches of one checked kernel share.
pub struct Checked {
    pub checks: Checks,
    reported: Mutex<Reported>,
}

#[derive(Default)]
struct Reported {
    sites: FxHashSet<usize>,
    /// The inlined copies of a site share its place.
    places: FxHashSet<(String, Event)>,
}

/// Watches one launch.
pub struct Watch {
    checked: Arc<Checked>,
    kernel: String,
    range: NdRange,
    /// The buffers and variables that the kernel can reach.
    memory: Vec<Range<usize>>,
    context: Option<Arc<Context>>,
    first_fault: Mutex<Option<String>>,
}

thread_local! {
    /// The launch that the thread is running, and what is known of its current group.
    static RUNNING: RefCell<(Option<Arc<Watch>>, Group)> = RefCell::default();
}

impl Checked {
    pub fn new(checks: Checks) -> Arc<Self> {
        Arc::new(Self { checks, reported: Mutex::default() })
    }
}

impl Watch {
    /// Also gives the arguments of the checked kernel. `context` has the shared virtual memory.
    pub fn new(
        source: &Source,
        checked: &Arc<Checked>,
        (arguments, range): (&[Argument], &NdRange),
        context: Option<&Arc<Context>>,
    ) -> (Arc<Self>, Vec<Argument>) {
        let (mut passed, mut extents, mut memory) = (arguments.to_vec(), Vec::new(), Vec::new());
        for (argument, param) in passed.iter_mut().zip(&source.kernel.params) {
            let (address, object) = match (&*argument, param.kind) {
                (&Argument::Local(size), _) => {
                    extents.extend([0, size]);
                    continue;
                }
                (&Argument::Buffer { address, size }, ParamKind::Pointer(_)) => {
                    (address, address..address + size)
                }
                (&Argument::Shared(0), _) => (0, 0..0),
                (&Argument::Shared(address), _) => (
                    address,
                    context.and_then(|it| it.shared_memory.allocation(address)).unwrap_or(ANYWHERE),
                ),
                _ => continue,
            };
            // Told of a buffer's size, the compiler would take every index to be within it.
            *argument = Argument::Shared(address);
            extents.extend([address.wrapping_sub(object.start), object.len()]);
            memory.push(object);
        }
        passed.extend(extents.iter().map(|bytes| Argument::Bytes(bytes.to_le_bytes().into())));
        if checked.checks.sites.iter().any(|site| matches!(site.event, Event::Stray(_))) {
            let (library, variables) = (&source.shared.library, &source.shared.variables);
            let globals = library.program().module.globals.iter();
            memory.extend(globals.filter(|(_, it)| it.space != Space::Local).map(
                |(name, global)| {
                    let start = variables.address(library, name) as usize;
                    start..start + global.size as usize
                },
            ));
        }
        let watch = Self {
            checked: checked.clone(),
            kernel: source.kernel.name.clone(),
            range: *range,
            memory,
            context: context.cloned(),
            first_fault: Mutex::default(),
        };
        (Arc::new(watch), passed)
    }

    /// Calls `run`, which runs some of the launch's groups, and fails if any has had a fault.
    pub fn around(
        self: &Arc<Self>,
        run: impl FnOnce() -> Result<(), LaunchError>,
    ) -> Result<(), LaunchError> {
        RUNNING.with_borrow_mut(|(watch, _)| *watch = Some(self.clone()));
        let outcome = run();
        RUNNING.with_borrow_mut(|(watch, _)| *watch = None);
        self.first_fault.lock().clone().map_or(outcome, |fault| Err(LaunchError(fault)))
    }

    pub fn forget_faults(&self) {
        *self.first_fault.lock() = None;
    }

    fn holds(&self, address: usize, bytes: usize) -> bool {
        let fits =
            |object: &Range<usize>| object.contains(&address) && bytes <= object.end - address;
        let shared = || self.context.as_ref()?.shared_memory.allocation(address);
        bytes == 0 || self.memory.iter().any(fits) || shared().as_ref().is_some_and(fits)
    }

    fn place(&self, site: usize) -> String {
        self.checked.checks.line(site).map_or("its end".into(), |line| line.to_string())
    }

    /// A work-item by its global id.
    fn name(&self, work_item: u64) -> String {
        let NdRange { dimensions, offset, global, .. } = self.range;
        let mut rest = (work_item >> LOCAL_ID_BITS) as usize;
        let ids = (0..dimensions.into()).map(|d: usize| {
            let id = offset[d] + rest % global[d];
            rest /= global[d];
            id.to_string()
        });
        match ids.collect::<Vec<_>>() {
            ids if ids.len() == 1 => format!("work-item {}", ids[0]),
            ids => format!("work-item ({})", ids.join(", ")),
        }
    }

    /// Who does what in a report.
    fn doer(&self, action: Action, work_item: u64) -> String {
        let name = self.name(work_item);
        match action {
            Action::Read | Action::Poll => format!("{name} reads"),
            Action::Write => format!("{name} writes"),
            Action::Atomic => format!("{name} atomically changes"),
            Action::CopyFrom => format!("an async copy in the group of {name} reads"),
            Action::CopyTo => format!("an async copy in the group of {name} writes"),
        }
    }

    #[cold]
    fn report(&self, site: usize, fault: &dyn Fn() -> String) {
        let Reported { sites, places } = &mut *self.checked.reported.lock();
        let text = || format!("kernel '{}', at {}: {}", self.kernel, self.place(site), fault());
        self.first_fault.lock().get_or_insert_with(text);
        if sites.insert(site)
            && places.insert((self.place(site), self.checked.checks.sites[site].event))
        {
            publish(&text());
        }
    }

    fn answer(&self, group: &mut Group, site: usize, who: u64, operands: [u64; 4]) -> bool {
        let checks = &self.checked.checks;
        let object = |index: u64| &checks.objects[index as usize];
        match checks.sites[site].event {
            Event::GroupStart => group.start(operands[0] as usize),
            Event::SubGroupBarrier => group.pass_sub_group_barrier(who),
            Event::Synchronise => group.synchronise(who),
            Event::Barrier | Event::Return => {
                let Some(other) = group.arrive(site, who) else { return true };
                let mut pair = [other, (site, who)];
                pair.sort_by_key(|&(site, _)| checks.sites[site].event == Event::Return);
                let [(site, waiter), (elsewhere, other)] = pair;
                self.report(site, &|| {
                    let deed = match checks.sites[elsewhere].event {
                        Event::Return => "returns without reaching it".into(),
                        _ => format!("waits at another, at {}", self.place(elsewhere)),
                    };
                    format!(
                        "{} waits at this barrier, but {} {deed}",
                        self.name(waiter),
                        self.name(other)
                    )
                });
            }
            Event::OutOfBounds(action) => {
                let [index, offset, bytes, size] = operands;
                group.give_up();
                self.report(site, &|| {
                    let (doer, offset, name) =
                        (self.doer(action, who), offset as i64, object(index));
                    format!(
                        "{doer} {} at offset {offset} of {name}, which has {}",
                        Bytes(bytes),
                        Bytes(size)
                    )
                });
            }
            Event::Stray(action) => {
                let [address, bytes, ..] = operands;
                if !self.holds(address as usize, bytes as usize) {
                    group.give_up();
                    self.report(site, &|| {
                        let doer = self.doer(action, who);
                        format!(
                            "{doer} {} at {address:#x}, outside all that the kernel was given",
                            Bytes(bytes)
                        )
                    });
                    return false;
                }
            }
            Event::Local(action) => {
                let [index, offset, bytes, hash] = operands;
                let shift = checks.granule.trailing_zeros();
                let cells = offset >> shift..offset.wrapping_add(bytes) >> shift;
                let Some((cell, conflict)) =
                    group.access(index, cells, (site, who, action, hash as u32))
                else {
                    return true;
                };
                self.report(site, &|| {
                    let cause = match conflict {
                        Conflict::Unwritten => "which nothing in its group has written".into(),
                        Conflict::Race(site, other, action) => {
                            format!(
                                "which {} at {} with no barrier between",
                                self.doer(action, other),
                                self.place(site)
                            )
                        }
                    };
                    let (doer, offset) = (self.doer(action, who), cell * checks.granule);
                    format!("{doer} local memory at offset {offset} of {}, {cause}", object(index))
                });
            }
        }
        true
    }
}

fn publish(report: &str) {
    print(report);
    let Some(path) = &settings().reports else { return };
    let file = File::options().append(true).create(true).open(path);
    if let Err(cause) = file.and_then(|mut file| file.write_all(format!("{report}\n").as_bytes())) {
        print(&format!("cannot save the report in {path:?}: {cause}"));
    }
}

struct Bytes(u64);

impl fmt::Display for Bytes {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} byte{}", self.0, if self.0 == 1 { "" } else { "s" })
    }
}

/// `Service::Check`.
pub extern "C" fn serve(site: usize, work_item: u64, a: u64, b: u64, c: u64, d: u64) -> u64 {
    RUNNING.with_borrow_mut(|(watch, group)| {
        watch
            .as_ref()
            .is_some_and(|watch| watch.answer(group, site, work_item, [a, b, c, d]))
            .into()
    })
}
