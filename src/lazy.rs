//! Statics that are made on first use, with no thread ever waiting for another.
//!
//! A forked child would wait for ever for a value that another thread was making at the fork. So
//! threads that meet each make one, and the first to finish is kept.

use once_cell::race::OnceBox;
use std::ops::Deref;

pub struct Lazy<T> {
    value: OnceBox<T>,
    make: fn() -> T,
}

impl<T> Lazy<T> {
    pub const fn new(make: fn() -> T) -> Self {
        Self { value: OnceBox::new(), make }
    }
}

impl<T> Deref for Lazy<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        self.value.get_or_init(|| Box::new((self.make)()))
    }
}
