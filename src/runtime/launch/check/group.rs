//! Follows one work-group at a time through its barriers, and keeps for each piece of local memory
//! its last write and two of its reads.
//!
//! Each of those has a time from a clock that only synchronisation advances, and that never goes
//! back. So a barrier, or a new group, makes old records harmless without clearing them.

use crate::compiler::SUB_GROUP_SIZE;
use crate::compiler::check::Action;
use crate::compiler::group::MAX_GROUP_SIZE;
use std::ops::Range;

/// Two more that can touch memory: an async copy, and several work-items that wrote the same value.
const COPIER: u16 = MAX_GROUP_SIZE as u16;
const SEVERAL: u16 = COPIER + 1;

pub enum Conflict {
    Unwritten,
    /// With the other access's site, work-item and action.
    Race(usize, u64, Action),
}

#[derive(Clone, Copy, Default)]
struct Touch {
    time: u64,
    site: u32,
    hash: u32,
    member: u16,
    action: Action,
}

#[derive(Clone, Copy, Default)]
struct Cell {
    write: Touch,
    /// The first since the barrier, and the last by anyone else.
    reads: [Touch; 2],
}

#[derive(Clone, Copy, Default)]
struct Member {
    work_item: u64,
    /// The times of its last sub-group barrier, and of its last ordering atomic.
    met: u64,
    synchronised: u64,
}

#[derive(Default)]
pub struct Group {
    /// By local linear id.
    members: Vec<Member>,
    /// For each object.
    cells: Vec<Vec<Cell>>,
    now: u64,
    started: u64,
    last_barrier: u64,
    size: usize,
    arrivals: usize,
    /// The site and the work-item of the first of those.
    first_arrival: (usize, u64),
    /// Once a work-item has dropped out, whatever the others do wrong may be due to that.
    is_whole: bool,
}

fn member_of(work_item: u64) -> u16 {
    (work_item % MAX_GROUP_SIZE as u64) as u16
}

impl Group {
    fn tick(&mut self) -> u64 {
        self.now += 1;
        self.now
    }

    pub fn start(&mut self, size: usize) {
        self.members.resize(usize::from(SEVERAL) + 1, Member::default());
        self.started = self.tick();
        (self.last_barrier, self.size, self.arrivals, self.is_whole) = (self.now, size, 0, true);
    }

    pub fn give_up(&mut self) {
        self.is_whole = false;
    }

    pub fn pass_sub_group_barrier(&mut self, work_item: u64) {
        self.members[usize::from(member_of(work_item))].met = self.tick();
    }

    pub fn synchronise(&mut self, work_item: u64) {
        self.members[usize::from(member_of(work_item))].synchronised = self.tick();
    }

    /// A work-item reaches a barrier, or returns. Gives an earlier one that stopped elsewhere.
    pub fn arrive(&mut self, site: usize, work_item: u64) -> Option<(usize, u64)> {
        if self.arrivals == 0 {
            self.first_arrival = (site, work_item);
        }
        self.arrivals += 1;
        if self.arrivals == self.size {
            (self.arrivals, self.last_barrier) = (0, self.tick());
        }
        let has_split = self.first_arrival.0 != site && std::mem::take(&mut self.is_whole);
        has_split.then_some(self.first_arrival)
    }

    /// Records an access to some cells of an object, and gives the first at which it is at fault.
    pub fn access(
        &mut self,
        object: u64,
        span: Range<u64>,
        (site, work_item, action, hash): (usize, u64, Action, u32),
    ) -> Option<(u64, Conflict)> {
        if !self.is_whole || object == u64::MAX {
            return None;
        }
        let is_copy = matches!(action, Action::CopyFrom | Action::CopyTo);
        let member = if is_copy { COPIER } else { member_of(work_item) };
        self.members[usize::from(member)].work_item = work_item;
        let touch = Touch { time: self.now, site: site as u32, hash, member, action };
        if self.cells.len() <= object as usize {
            self.cells.resize_with(object as usize + 1, Vec::new);
        }
        let mut cells = std::mem::take(&mut self.cells[object as usize]);
        if cells.len() < span.end as usize {
            cells.resize(span.end as usize, Cell::default());
        }
        let mut first = None;
        for at in span {
            let conflict = self.touch(&mut cells[at as usize], touch);
            first = first.or(conflict.map(|conflict| (at, conflict)));
        }
        self.cells[object as usize] = cells;
        first
    }

    fn touch(&mut self, cell: &mut Cell, mut touch: Touch) -> Option<Conflict> {
        let old = *cell;
        let is_unwritten = old.write.time < self.started;
        let rival = match touch.action {
            Action::Read | Action::Poll | Action::CopyFrom => {
                let [first, other] = &mut cell.reads;
                match first.time < self.last_barrier || first.member == touch.member {
                    true => *first = touch,
                    false => *other = touch,
                }
                if is_unwritten {
                    return Some(Conflict::Unwritten);
                }
                Some(&old.write)
                    .filter(|write| write.member != SEVERAL && self.races(write, &touch))
            }
            // Writing again what has just been written changes nothing, whichever comes first.
            Action::Write
                if old.write.action == Action::Write
                    && old.write.hash == touch.hash
                    && old.write.time >= self.last_barrier =>
            {
                if old.write.member != touch.member {
                    self.members[usize::from(SEVERAL)].work_item =
                        self.members[usize::from(touch.member)].work_item;
                    touch.member = SEVERAL;
                }
                cell.write = touch;
                None
            }
            Action::Write | Action::Atomic | Action::CopyTo => {
                cell.write = touch;
                if is_unwritten && touch.action == Action::Atomic {
                    return Some(Conflict::Unwritten);
                }
                [&old.write]
                    .into_iter()
                    .chain(&old.reads)
                    .find(|earlier| self.races(earlier, &touch))
            }
        }?;
        let other = self.members[usize::from(rival.member)].work_item;
        Some(Conflict::Race(rival.site as usize, other, rival.action))
    }

    /// One of the two is a write.
    fn races(&self, earlier: &Touch, later: &Touch) -> bool {
        if earlier.time < self.last_barrier || earlier.member == later.member {
            return false;
        }
        let [first, second] = [earlier, later].map(|it| self.members[usize::from(it.member)]);
        let sub_groups = [earlier, later].map(|it| it.member / u16::from(SUB_GROUP_SIZE));
        let are_atomic =
            [earlier, later].iter().all(|it| matches!(it.action, Action::Atomic | Action::Poll));
        let have_met = sub_groups[0] == sub_groups[1] && second.met > earlier.time;
        let is_handed_over = first.synchronised.min(second.synchronised) > earlier.time;
        !(are_atomic || have_met || is_handed_over)
    }
}
