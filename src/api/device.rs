//! Finding and partitioning devices, and their timers.

use super::platform::check_platform;
use super::prelude::*;
use super::reply::{create_all, enumerate};
use crate::runtime::device::Cores;
use crate::runtime::host::{Domain, now};
use crate::runtime::platform::Platform;

/// From the widest to the narrowest.
const DOMAINS: [(cl_device_affinity_domain, Domain); 5] = [
    (CL_DEVICE_AFFINITY_DOMAIN_NUMA, Domain::Numa),
    (CL_DEVICE_AFFINITY_DOMAIN_L4_CACHE, Domain::Cache(4)),
    (CL_DEVICE_AFFINITY_DOMAIN_L3_CACHE, Domain::Cache(3)),
    (CL_DEVICE_AFFINITY_DOMAIN_L2_CACHE, Domain::Cache(2)),
    (CL_DEVICE_AFFINITY_DOMAIN_L1_CACHE, Domain::Cache(1)),
];

pub fn device_of_type(types: cl_device_type) -> Result<&'static Arc<Device>> {
    let ours = CL_DEVICE_TYPE_DEFAULT | CL_DEVICE_TYPE_CPU;
    let known = ours | CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_ACCELERATOR | CL_DEVICE_TYPE_CUSTOM;
    let valid = types == CL_DEVICE_TYPE_ALL || types != 0 && types & !known == 0;
    ensure!(valid, InvalidDeviceType, "{types:#x} is not a set of device types");
    ensure!(types & ours != 0, DeviceNotFound, "the only device is a CPU");
    Ok(&Platform::get().device)
}

pub fn clGetDeviceIDs(
    platform: Handle<Platform>,
    types: cl_device_type,
    capacity: cl_uint,
    devices: Out<Handle<Device>>,
    count: Out<cl_uint>,
) -> Result {
    check_platform(platform)?;
    ensure!(!devices.is_null() || !count.is_null(), InvalidValue, "both results are null");
    enumerate(&[], capacity, devices, count)?;
    enumerate(&[Handle::of(device_of_type(types)?)], capacity, devices, count)
}

/// The affinity domains that cut `device` into several parts, with those parts.
fn domain_splits(device: &Device) -> impl Iterator<Item = (cl_device_affinity_domain, Vec<Cores>)> {
    let splits = DOMAINS.into_iter().map(|(bit, domain)| (bit, device.split_by_domain(domain)));
    splits.filter(|(_, parts)| !parts.is_empty())
}

pub fn affinity_domains(device: &Device) -> cl_device_affinity_domain {
    let with = |all, (bit, _)| all | bit | CL_DEVICE_AFFINITY_DOMAIN_NEXT_PARTITIONABLE;
    domain_splits(device).fold(0, with)
}

pub fn partition_schemes(device: &Device) -> Vec<cl_device_partition_property> {
    if device.units() == 1 {
        return vec![0];
    }
    let mut schemes = vec![CL_DEVICE_PARTITION_EQUALLY, CL_DEVICE_PARTITION_BY_COUNTS];
    schemes.extend(domain_splits(device).next().map(|_| CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN));
    schemes
}

pub fn clCreateSubDevices(
    device: Handle<Device>,
    properties: In<cl_device_partition_property>,
    capacity: cl_uint,
    devices: Out<Handle<Device>>,
    count: Out<cl_uint>,
) -> Result {
    let device = device.get()?;
    let scheme = properties.required("properties")?;
    ensure!(device.units() > 1, InvalidValue, "a device of one compute unit cannot be partitioned");
    let mut values = properties.values().skip(1);
    let (parts, mut list) = match scheme {
        CL_DEVICE_PARTITION_EQUALLY => {
            let units = values.next().unwrap_or(0);
            (device.split_equally(units as usize)?, vec![scheme, units])
        }
        CL_DEVICE_PARTITION_BY_COUNTS => {
            let counts: Vec<_> = values.by_ref().take_while(|&count| count != 0).collect();
            let units: Vec<_> = counts.iter().map(|&count| count as usize).collect();
            (device.split_by_counts(&units)?, [&[scheme], &counts[..], &[0]].concat())
        }
        CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN => {
            let wanted = values.next().unwrap_or(0) as cl_device_affinity_domain;
            let any = wanted == CL_DEVICE_AFFINITY_DOMAIN_NEXT_PARTITIONABLE;
            let (domain, parts) =
                domain_splits(&device).find(|(bit, _)| any || *bit == wanted).ok_or_else(|| {
                    error!(InvalidValue, "affinity domain {wanted:#x} does not divide the device")
                })?;
            (parts, vec![scheme, domain as isize])
        }
        _ => return Err(error!(InvalidValue, "{scheme:#x} is not a way to partition")),
    };
    list.push(0);
    let create = |cores: &Cores| Ok(device.sub_device(cores.clone(), list.clone()));
    create_all(&parts, create, capacity, devices, count)
}

pub fn clRetainDevice(device: Handle<Device>) -> Result {
    if device.get()?.parent.is_some() { device.retain() } else { Ok(()) }
}

pub fn clReleaseDevice(device: Handle<Device>) -> Result {
    if device.get()?.parent.is_some() { device.release() } else { Ok(()) }
}

pub fn clGetDeviceAndHostTimer(
    device: Handle<Device>,
    device_time: Out<cl_ulong>,
    host_time: Out<cl_ulong>,
) -> Result {
    device.get()?;
    let results = [
        device_time.required("the device's timestamp")?,
        host_time.required("the host's timestamp")?,
    ];
    let time = now();
    results.into_iter().for_each(|result| result.set(time));
    Ok(())
}

pub fn clGetHostTimer(device: Handle<Device>, time: Out<cl_ulong>) -> Result {
    clGetDeviceAndHostTimer(device, time, time)
}
