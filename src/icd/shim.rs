//! Makes a C function out of a call of `api`.
//!
//! The C signature is inferred from the dispatch slot, and must match the call's argument for
//! argument. A slot with one more argument has `errcode_ret` there.

use crate::api::pointers::{Address, Handle, In, Out};
use crate::runtime::context::{Context, report};
use crate::runtime::error::{Code, Error, Result, contain_panic};
use crate::runtime::heap::check_reserve;
use crate::runtime::object::Object;
use opencl_sys::{CL_SUCCESS, cl_int};
use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::Arc;

type Listener<'a> = &'a dyn Fn(&Context);

/// An argument of a call, made from the C type `C`.
pub trait Argument<C>: Copy {
    /// # Safety
    /// `raw` is what the specification requires for this argument.
    unsafe fn from_c(raw: C) -> Self;

    /// Shows `listener` the context that the argument belongs to, if it has one.
    fn with_context(self, _listener: Listener) -> bool {
        false
    }
}

impl<T: Copy> Argument<T> for T {
    unsafe fn from_c(raw: T) -> Self {
        raw
    }
}

impl<T: Object> Argument<*mut c_void> for Handle<T> {
    unsafe fn from_c(raw: *mut c_void) -> Self {
        // SAFETY: the caller's promise is passed on.
        unsafe { Self::new(raw) }
    }

    fn with_context(self, listener: Listener) -> bool {
        self.share().is_ok_and(|object| object.owner().map(listener).is_some())
    }
}

macro_rules! pointer_arguments {
    ($($pointer:ty),*) => {$(
        impl<C> Argument<$pointer> for Address {
            unsafe fn from_c(raw: $pointer) -> Self {
                Self(raw as usize)
            }
        }

        impl<T: Copy, C> Argument<$pointer> for In<T> {
            unsafe fn from_c(raw: $pointer) -> Self {
                // SAFETY: the caller's promise is passed on.
                unsafe { Self::new(raw.cast()) }
            }
        }
    )*};
}

pointer_arguments!(*const C, *mut C);

impl<T: Copy, C> Argument<*mut C> for Out<T> {
    unsafe fn from_c(raw: *mut C) -> Self {
        // SAFETY: the caller's promise is passed on.
        unsafe { Self::new(raw.cast()) }
    }
}

/// What a call gives, as the C type `C`.
pub trait Outcome<C> {
    /// A call may give a value and fail all the same.
    fn into_c(self) -> (C, Result);
}

impl<C: Returned> Outcome<C> for () {
    fn into_c(self) -> (C, Result) {
        (C::for_code(CL_SUCCESS), Ok(()))
    }
}

impl Outcome<*mut c_void> for Address {
    fn into_c(self) -> (*mut c_void, Result) {
        (self.pointer(), Ok(()))
    }
}

impl<T: Object> Outcome<*mut c_void> for Arc<T> {
    fn into_c(self) -> (*mut c_void, Result) {
        (Handle::give(self).raw(), Ok(()))
    }
}

impl<T: Object> Outcome<*mut c_void> for (Handle<T>, Result) {
    fn into_c(self) -> (*mut c_void, Result) {
        (self.0.raw(), self.1)
    }
}

/// A C return type.
pub trait Returned {
    /// What is returned when there is nothing but `code` to say.
    fn for_code(code: cl_int) -> Self;
}

impl Returned for cl_int {
    fn for_code(code: cl_int) -> Self {
        code
    }
}

impl Returned for *mut c_void {
    fn for_code(_code: cl_int) -> Self {
        null_mut()
    }
}

impl Returned for () {
    fn for_code(_code: cl_int) {}
}

/// The name of a slot, for messages.
pub trait Name {
    const NAME: &'static str;
}

/// A call that fits a slot of type `Slot`. `Shape` only tells the implementations apart.
pub trait Call<Shape, Slot> {
    fn shim<N: Name>(self) -> Slot;
}

/// A slot of an extension that is not advertised. Loaders call it without a check for null.
pub trait Unsupported {
    fn refusal() -> Self;
}

/// The value of a function item's type, which has no other.
///
/// # Safety
/// A value of `F` has existed.
unsafe fn conjure<F: Copy>() -> F {
    const { assert!(size_of::<F>() == 0) };
    // SAFETY: the type is inhabited and has no bytes.
    unsafe { std::mem::zeroed() }
}

#[cold]
fn fail(name: &str, error: &Error, with_context: &dyn Fn(Listener) -> bool) -> cl_int {
    if !with_context(&|context| report(Some(context), name, error)) {
        report(None, name, error);
    }
    error.code as cl_int
}

macro_rules! shims {
    () => {
        shims!(@arity);
    };
    ($first:ident $First:ident $FirstC:ident $($rest:ident)*) => {
        shims!(@arity $first $First $FirstC $($rest)*);
        shims!($($rest)*);
    };
    (@arity $($a:ident $A:ident $C:ident)*) => { const _: () = {
        /// Gives the C result and the error code. A call that `creates` needs memory to spare.
        #[inline(always)]
        #[allow(clippy::too_many_arguments, unused_variables)]
        unsafe fn call<N, F, T, R, $($A, $C),*>(creates: bool, $($a: $C),*) -> (R, cl_int)
        where
            N: Name,
            F: Fn($($A),*) -> Result<T> + Copy,
            T: Outcome<R>,
            R: Returned,
            $($A: Argument<$C>),*
        {
            // SAFETY: `shim` was given an `F`, and the application vouches for the arguments.
            let (function, $($a),*) = unsafe { (conjure::<F>(), $($A::from_c($a)),*) };
            let failed = |error| fail(N::NAME, &error, &|listener| $($a.with_context(listener) ||)* false);
            let checked = || {
                if creates {
                    check_reserve()?;
                }
                function($($a),*)
            };
            match contain_panic(checked).map(T::into_c) {
                Ok((result, outcome)) => (result, outcome.map_or_else(failed, |()| CL_SUCCESS)),
                Err(error) => {
                    let code = failed(error);
                    (R::for_code(code), code)
                }
            }
        }

        impl<F, T, R, $($A, $C),*> Call<fn($($A),*) -> T, unsafe extern "C" fn($($C),*) -> R> for F
        where
            F: Fn($($A),*) -> Result<T> + Copy,
            T: Outcome<R>,
            R: Returned,
            $($A: Argument<$C>),*
        {
            fn shim<N: Name>(self) -> unsafe extern "C" fn($($C),*) -> R {
                unsafe extern "C" fn plain<N, F, T, R, $($A, $C),*>($($a: $C),*) -> R
                where
                    N: Name,
                    F: Fn($($A),*) -> Result<T> + Copy,
                    T: Outcome<R>,
                    R: Returned,
                    $($A: Argument<$C>),*
                {
                    // SAFETY: the application's promise is passed on.
                    unsafe { call::<N, F, T, R, $($A, $C),*>(false, $($a),*).0 }
                }
                plain::<N, F, T, R, $($A, $C),*>
            }
        }

        impl<F, T, $($A, $C),*> Call<(fn($($A),*) -> T,), unsafe extern "C" fn($($C,)* *mut cl_int) -> *mut c_void> for F
        where
            F: Fn($($A),*) -> Result<T> + Copy,
            T: Outcome<*mut c_void>,
            $($A: Argument<$C>),*
        {
            fn shim<N: Name>(self) -> unsafe extern "C" fn($($C,)* *mut cl_int) -> *mut c_void {
                unsafe extern "C" fn with_code<N, F, T, $($A, $C),*>(
                    $($a: $C,)*
                    errcode_ret: *mut cl_int,
                ) -> *mut c_void
                where
                    N: Name,
                    F: Fn($($A),*) -> Result<T> + Copy,
                    T: Outcome<*mut c_void>,
                    $($A: Argument<$C>),*
                {
                    // SAFETY: the application's promise is passed on.
                    unsafe {
                        let (result, code) = call::<N, F, T, _, $($A, $C),*>(true, $($a),*);
                        Out::new(errcode_ret).set(code);
                        result
                    }
                }
                with_code::<N, F, T, $($A, $C),*>
            }
        }

        impl<$($C),*> Unsupported for unsafe extern "C" fn($($C),*) -> cl_int {
            fn refusal() -> Self {
                extern "C" fn refuse<$($C),*>($(_: $C),*) -> cl_int {
                    Code::InvalidOperation as cl_int
                }
                refuse::<$($C),*>
            }
        }

        impl<$($C),*> Unsupported for unsafe extern "C" fn($($C,)* *mut cl_int) -> *mut c_void {
            fn refusal() -> Self {
                unsafe extern "C" fn refuse<$($C),*>($(_: $C,)* code: *mut cl_int) -> *mut c_void {
                    // SAFETY: the application vouches for `errcode_ret`.
                    unsafe { Out::new(code) }.set(Code::InvalidOperation as cl_int);
                    null_mut()
                }
                refuse::<$($C),*>
            }
        }
    };};
}

shims!(
    a1 A1 C1 a2 A2 C2 a3 A3 C3 a4 A4 C4 a5 A5 C5 a6 A6 C6 a7 A7 C7
    a8 A8 C8 a9 A9 C9 a10 A10 C10 a11 A11 C11 a12 A12 C12 a13 A13 C13 a14 A14 C14
    a15 A15 C15 a16 A16 C16
);
