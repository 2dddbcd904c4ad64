//! The one platform. Its identity comes from `icd/vendors.json`, through the build script.

use super::device::Device;
use super::object::{Header, object};
use crate::lazy::Lazy;
use std::sync::Arc;

pub const NAME: &str = env!("ICD_PLATFORM");
pub const VENDOR: &str = env!("ICD_VENDOR");
pub const SUFFIX: &str = env!("ICD_SUFFIX");
pub const DRIVER_VERSION: &str = env!("CARGO_PKG_VERSION");

#[repr(C)]
pub struct Platform {
    header: Header,
    pub device: Arc<Device>,
}

object!(Platform, "platform", InvalidPlatform, |_| None);

impl Platform {
    pub fn get() -> &'static Arc<Self> {
        static PLATFORM: Lazy<Arc<Platform>> = Lazy::new(|| {
            Arc::new(Platform { header: Header::new::<Platform>(), device: Device::root() })
        });
        &PLATFORM
    }
}
