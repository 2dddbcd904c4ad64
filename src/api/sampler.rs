//! Samplers.

use super::prelude::*;
use super::properties::Properties;
use super::reply::unknown;
use crate::runtime::error::Code;
use crate::runtime::sampler::{Modes, Sampler};

pub fn clCreateSampler(
    context: Handle<Context>,
    normalized: cl_bool,
    addressing: cl_addressing_mode,
    filter: cl_filter_mode,
) -> Result<Arc<Sampler>> {
    Sampler::new(context.share()?, Modes { normalized, addressing, filter }, Vec::new())
}

pub fn clCreateSamplerWithProperties(
    context: Handle<Context>,
    list: In<cl_sampler_properties>,
) -> Result<Arc<Sampler>> {
    let context = context.share()?;
    let known = [CL_SAMPLER_NORMALIZED_COORDS, CL_SAMPLER_ADDRESSING_MODE, CL_SAMPLER_FILTER_MODE];
    let properties = Properties::read(list, &known.map(u64::from), Code::InvalidValue)?;
    let mode = |name, default| {
        properties.get(name).map_or(default, |value| value.try_into().unwrap_or(cl_uint::MAX))
    };
    let modes = Modes {
        normalized: mode(CL_SAMPLER_NORMALIZED_COORDS, CL_TRUE),
        addressing: mode(CL_SAMPLER_ADDRESSING_MODE, CL_ADDRESS_CLAMP),
        filter: mode(CL_SAMPLER_FILTER_MODE, CL_FILTER_NEAREST),
    };
    Sampler::new(context, modes, properties.list)
}

pub fn clRetainSampler(sampler: Handle<Sampler>) -> Result {
    sampler.retain()
}

pub fn clReleaseSampler(sampler: Handle<Sampler>) -> Result {
    sampler.release()
}

pub fn clGetSamplerInfo(
    sampler: Handle<Sampler>,
    query: cl_sampler_info,
    capacity: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Result {
    let sampler = sampler.get()?;
    let reply = Reply::new(capacity, value, size);
    match query {
        CL_SAMPLER_REFERENCE_COUNT => reply.references(&sampler),
        CL_SAMPLER_CONTEXT => reply.handle(&sampler.context),
        CL_SAMPLER_NORMALIZED_COORDS => reply.uint(sampler.modes.normalized),
        CL_SAMPLER_ADDRESSING_MODE => reply.uint(sampler.modes.addressing),
        CL_SAMPLER_FILTER_MODE => reply.uint(sampler.modes.filter),
        CL_SAMPLER_PROPERTIES => reply.list(&sampler.property_list),
        _ => Err(unknown(query)),
    }
}
