//! What a front end knows of an address, and so of the accesses through it.

use super::{Access, Builder, Space, Stored, Type, Value};

#[derive(Clone, Copy)]
pub struct Location {
    pub address: Value,
    pub space: Space,
    pub is_volatile: bool,
    /// What the address is known to be a multiple of.
    pub align: u32,
}

impl Location {
    /// An aggregate of more parts than this is copied or cleared as plain bytes.
    pub const MOST_TYPED_PARTS: usize = 64;

    pub fn private(address: Value, align: u32) -> Self {
        Self { address, space: Space::Private, is_volatile: false, align }
    }

    pub fn is_private(self) -> bool {
        self.space == Space::Private
    }

    pub fn access(self, (ty, stored): (Type, Stored)) -> Access {
        let plain = Access::new(self.space).stored_as(stored);
        Access { volatile: self.is_volatile, packed: self.align < stored.lane_bytes(ty), ..plain }
    }
}

impl Builder {
    pub fn part_of(&mut self, whole: Location, offset: u64) -> Location {
        let align = 1 << (u64::from(whole.align) | offset).trailing_zeros();
        let address =
            if offset == 0 { whole.address } else { self.offset(whole.address, offset as i64) };
        Location { address, align, ..whole }
    }

    pub fn temporary(&mut self, size: u64, align: u32) -> Location {
        let slot = self.add_slot(size, align);
        Location::private(self.slot_address(slot), align)
    }
}
