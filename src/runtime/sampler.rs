//! Samplers: how a kernel turns coordinates into pixels.

use super::context::Context;
use super::error::{Result, ensure, error};
use super::object::{Header, object};
use crate::compiler::image::{Addressing, sampler_bits};
use opencl_sys::*;
use std::sync::Arc;

/// A sampler's settings, as the API numbers them.
#[derive(Clone, Copy)]
pub struct Modes {
    pub normalized: cl_bool,
    pub addressing: cl_addressing_mode,
    pub filter: cl_filter_mode,
}

#[repr(C)]
pub struct Sampler {
    header: Header,
    pub context: Arc<Context>,
    pub modes: Modes,
    pub property_list: Vec<cl_sampler_properties>,
    /// What a kernel is passed.
    pub bits: u32,
}

object!(Sampler, "sampler", InvalidSampler, |sampler| Some(&sampler.context));

impl Sampler {
    pub fn new(context: Arc<Context>, modes: Modes, property_list: Vec<u64>) -> Result<Arc<Self>> {
        let Modes { normalized, addressing, filter } = modes;
        let addressing = match addressing {
            CL_ADDRESS_NONE => Addressing::None,
            CL_ADDRESS_CLAMP_TO_EDGE => Addressing::ClampToEdge,
            CL_ADDRESS_CLAMP => Addressing::Clamp,
            CL_ADDRESS_REPEAT => Addressing::Repeat,
            CL_ADDRESS_MIRRORED_REPEAT => Addressing::MirroredRepeat,
            other => return Err(error!(InvalidValue, "{other:#x} is not an addressing mode")),
        };
        let linear = filter == CL_FILTER_LINEAR;
        ensure!(
            linear || filter == CL_FILTER_NEAREST,
            InvalidValue,
            "{filter:#x} is not a filter mode"
        );
        ensure!(
            normalized <= CL_TRUE,
            InvalidValue,
            "{normalized} is neither CL_TRUE nor CL_FALSE"
        );
        let bits = sampler_bits(normalized == CL_TRUE, addressing, linear);
        Ok(Arc::new(Self { header: Header::new::<Self>(), context, modes, property_list, bits }))
    }
}
