//! The application's pointers, as types that the calls can use without `unsafe`.
//!
//! Each is made from a raw pointer at the ABI, where the application vouches for it: it is null, or
//! valid during the call for as many elements as the specification says. The calls in turn ask for
//! no more than that.

use crate::runtime::error::{Error, Result, ensure, error};
use crate::runtime::object::{Header, Object};
use smallvec::SmallVec;
use std::ffi::{CStr, c_char, c_void};
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::ptr::{null, null_mut};
use std::sync::Arc;

/// An address that the driver passes on, or uses after the call: a callback's data, a host buffer.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Address(pub usize);

impl Address {
    pub fn is_null(self) -> bool {
        self.0 == 0
    }

    pub fn required(self, name: &str) -> Result<usize> {
        ensure!(!self.is_null(), InvalidValue, "{name} is null");
        Ok(self.0)
    }

    pub fn pointer(self) -> *mut c_void {
        self.0 as *mut c_void
    }
}

/// What the application claims to be an object of type `T`.
#[repr(transparent)]
pub struct Handle<T>(usize, PhantomData<fn() -> T>);

/// An object, borrowed from the application's reference.
pub struct Borrowed<T>(ManuallyDrop<Arc<T>>);

impl<T> Deref for Borrowed<T> {
    type Target = Arc<T>;

    fn deref(&self) -> &Arc<T> {
        &self.0
    }
}

impl<T: Object> Handle<T> {
    pub const NULL: Self = Self(0, PhantomData);

    /// # Safety
    /// `raw` is null or a handle of any type, from any driver.
    pub unsafe fn new(raw: *mut c_void) -> Self {
        Self(raw as usize, PhantomData)
    }

    /// Names an object without giving the application a reference.
    pub fn of(object: &Arc<T>) -> Self {
        Self(Arc::as_ptr(object) as usize, PhantomData)
    }

    pub fn of_optional(object: Option<&Arc<T>>) -> Self {
        object.map_or(Self::NULL, Self::of)
    }

    /// Gives the application a reference.
    pub fn give(object: Arc<T>) -> Self {
        object.header().add_reference();
        Self(Arc::into_raw(object) as usize, PhantomData)
    }

    pub fn is_null(self) -> bool {
        self.0 == 0
    }

    pub fn raw(self) -> *mut c_void {
        self.0 as *mut c_void
    }

    #[inline]
    pub fn get(self) -> Result<Borrowed<T>> {
        let header = self.0 as *const Header;
        // SAFETY: a handle is null or points to an object. One with our header for `T` is in an
        // `Arc<T>`, whose count stays untouched.
        unsafe {
            if header.is_aligned() && header.as_ref().is_some_and(Header::is::<T>) {
                return Ok(Borrowed(ManuallyDrop::new(Arc::from_raw(header.cast()))));
            }
        }
        Err(Error::new(T::INVALID, format_args!("{:#x} is not a valid {}", self.0, T::NOUN)))
    }

    pub fn share(self) -> Result<Arc<T>> {
        Ok(self.get()?.clone())
    }

    pub fn retain(self) -> Result {
        Self::give(self.share()?);
        Ok(())
    }

    pub fn release(self) -> Result {
        let object = self.get()?;
        if !object.header().take_reference() {
            return Err(Error::new(
                T::INVALID,
                format_args!("the {} is already released", T::NOUN),
            ));
        }
        drop(ManuallyDrop::into_inner(object.0));
        Ok(())
    }
}

/// Values that the call reads.
#[repr(transparent)]
pub struct In<T>(*const T);

impl<T: Copy> In<T> {
    pub const NULL: Self = Self(null());

    /// # Safety
    /// See the module.
    pub unsafe fn new(raw: *const T) -> Self {
        Self(raw)
    }

    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    pub fn address(self) -> usize {
        self.0 as usize
    }

    pub fn cast<U>(self) -> In<U> {
        In(self.0.cast())
    }

    /// The values in order, for the caller to stop at the last. None at all for null.
    pub fn values(self) -> impl Iterator<Item = T> {
        // SAFETY: the application vouches for as many as the call takes.
        let read = move |index| unsafe { self.0.add(index).read_unaligned() };
        (0..if self.is_null() { 0 } else { usize::MAX }).map(read)
    }

    pub fn optional(self) -> Option<T> {
        self.values().next()
    }

    pub fn required(self, name: &str) -> Result<T> {
        self.optional().ok_or_else(|| error!(InvalidValue, "{name} is null"))
    }

    /// A list that is null exactly if it is empty.
    pub fn list(self, count: u32, name: &str) -> Result<impl Iterator<Item = T>> {
        ensure!(
            self.is_null() == (count == 0),
            InvalidValue,
            "{name} is {}, but its length is {count}",
            if self.is_null() { "null" } else { "given" }
        );
        Ok(self.values().take(count as usize))
    }

    pub fn nonempty_list(self, count: u32, name: &str) -> Result<impl Iterator<Item = T>> {
        ensure!(count > 0, InvalidValue, "{name} is empty");
        self.list(count, name)
    }
}

impl In<u8> {
    pub fn bytes(&self, count: usize) -> Option<&[u8]> {
        // SAFETY: the application vouches for `count` bytes.
        (!self.is_null()).then(|| unsafe { std::slice::from_raw_parts(self.0, count) })
    }
}

impl In<c_char> {
    pub fn text(&self) -> Option<&[u8]> {
        // SAFETY: the application vouches for a terminated string.
        (!self.is_null()).then(|| unsafe { CStr::from_ptr(self.0) }.to_bytes())
    }
}

/// The objects behind a list of handles.
pub fn share_all<T: Object>(
    handles: impl Iterator<Item = Handle<T>>,
) -> Result<SmallVec<Arc<T>, 4>> {
    handles.map(Handle::share).collect()
}

/// A place for results. Null takes none.
#[repr(transparent)]
pub struct Out<T>(*mut T);

impl<T: Copy> Out<T> {
    pub const NULL: Self = Self(null_mut());

    /// # Safety
    /// See the module.
    pub unsafe fn new(raw: *mut T) -> Self {
        Self(raw)
    }

    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    pub fn cast<U>(self) -> Out<U> {
        Out(self.0.cast())
    }

    /// For the one query whose result buffer holds input.
    pub fn contents(self) -> In<T> {
        In(self.0)
    }

    pub fn required(self, name: &str) -> Result<Self> {
        ensure!(!self.is_null(), InvalidValue, "{name} is null");
        Ok(self)
    }

    pub fn set(self, value: T) {
        self.set_all(&[value]);
    }

    pub fn set_all(self, values: &[T]) {
        if !self.is_null() {
            let bytes = size_of_val(values);
            // SAFETY: the application vouches for the room. Bytes need no alignment.
            unsafe { self.0.cast::<u8>().copy_from_nonoverlapping(values.as_ptr().cast(), bytes) };
        }
    }
}

macro_rules! copy_for_any_type {
    ($($pointer:ident),*) => {$(
        impl<T> Copy for $pointer<T> {}

        impl<T> Clone for $pointer<T> {
            fn clone(&self) -> Self {
                *self
            }
        }
    )*};
}

copy_for_any_type!(Handle, In, Out);
