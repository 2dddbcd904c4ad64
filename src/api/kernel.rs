//! Kernel objects, their arguments and their queries.

use super::image::image_of;
use super::optional_info::max_sub_groups;
use super::pipe::pipe_of;
use super::pointers::Borrowed;
use super::prelude::*;
use super::reply::{create_all, unknown};
use crate::compiler::SUB_GROUP_SIZE;
use crate::compiler::ir::Space;
use crate::compiler::program::{self as compiler, ImageAccess, ImageKind, Param, ParamKind};
use crate::runtime::error::Error;
use crate::runtime::kernel::{Instance, Kernel};
use crate::runtime::launch::{Argument, MAX_GROUP_SIZE, PREFERRED_GROUP_MULTIPLE};
use crate::runtime::program::Program;
use crate::runtime::sampler::Sampler;

pub fn clCreateKernel(program: Handle<Program>, name: In<c_char>) -> Result<Arc<Kernel>> {
    let program = program.get()?;
    Kernel::new(&program, name.text().ok_or_else(|| error!(InvalidValue, "the name is null"))?)
}

pub fn clCreateKernelsInProgram(
    program: Handle<Program>,
    capacity: cl_uint,
    kernels: Out<Handle<Kernel>>,
    count: Out<cl_uint>,
) -> Result {
    let program = program.get()?;
    let create = |info: &Arc<compiler::Kernel>| Kernel::new(&program, info.name.as_bytes());
    create_all(&program.runnable()?.kernels, create, capacity, kernels, count)
}

pub fn clCloneKernel(kernel: Handle<Kernel>) -> Result<Arc<Kernel>> {
    Ok(kernel.get()?.duplicate())
}

pub fn clRetainKernel(kernel: Handle<Kernel>) -> Result {
    kernel.retain()
}

pub fn clReleaseKernel(kernel: Handle<Kernel>) -> Result {
    kernel.release()
}

/// The value that `clSetKernelArg` is given.
struct Given<'a> {
    kernel: &'a Kernel,
    index: cl_uint,
    size: usize,
    value: In<u8>,
}

impl Given<'_> {
    #[inline]
    fn check_size(&self, expected: usize) -> Result {
        ensure!(
            self.size == expected,
            InvalidArgSize,
            "it takes {expected} bytes, not {}",
            self.size
        );
        Ok(())
    }

    #[inline]
    fn bytes(&self, size: usize) -> Result<&[u8]> {
        self.check_size(size)?;
        self.value.bytes(size).ok_or_else(|| error!(InvalidArgValue, "its value is null"))
    }

    #[inline]
    fn handle<T: Object>(&self) -> Result<Handle<T>> {
        self.check_size(size_of::<Handle<T>>())?;
        Ok(self.value.cast().optional().unwrap_or(Handle::NULL))
    }

    #[inline]
    fn object<T: Object>(&self) -> Result<Borrowed<T>> {
        let object = self.handle::<T>()?.get()?;
        self.kernel.program().context.check_owns(&**object)?;
        Ok(object)
    }

    #[inline(always)]
    fn set(&self, value: Argument, memory: Option<&Arc<Memory>>) -> Result {
        self.kernel.set_argument(self.index, value, memory);
        Ok(())
    }

    fn local(&self) -> Result {
        ensure!(self.value.is_null(), InvalidArgValue, "local memory takes a size and no value");
        self.set(Argument::Local(self.size), None)
    }

    #[inline]
    fn buffer(&self) -> Result {
        if self.handle::<Memory>()?.is_null() {
            return self.set(Argument::Buffer { address: 0, size: 0 }, None);
        }
        let buffer = self.object::<Memory>()?;
        buffer.check_is_buffer()?;
        self.set(Argument::Buffer { address: buffer.address, size: buffer.size }, Some(&buffer))
    }

    fn image(&self, kind: ImageKind, access: ImageAccess) -> Result {
        let memory = self.object::<Memory>()?;
        let image = image_of(&memory)?;
        ensure!(image.kind == kind, InvalidMemObject, "the image is of another type");
        let forbidding = match access {
            ImageAccess::ReadOnly => CL_MEM_WRITE_ONLY,
            ImageAccess::WriteOnly => CL_MEM_READ_ONLY,
            ImageAccess::ReadWrite => CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY,
        };
        ensure!(
            memory.flags & forbidding == 0,
            InvalidArgValue,
            "the image's flags forbid this access"
        );
        self.set(Argument::Image(image.value()), Some(&memory))
    }

    fn pipe(&self) -> Result {
        let memory = self.object::<Memory>()?;
        let pipe = pipe_of(&memory)?;
        let (address, size) = (std::ptr::from_ref(pipe).expose_provenance(), size_of_val(pipe));
        self.set(Argument::Buffer { address, size }, Some(&memory))
    }

    #[inline]
    fn bind(&self, kind: ParamKind) -> Result {
        match kind {
            ParamKind::Number { size, .. } | ParamKind::Aggregate { size, .. } => {
                self.bytes(size as usize).map(|bytes| self.kernel.set_bytes(self.index, bytes))
            }
            ParamKind::Pointer(Space::Local) => self.local(),
            ParamKind::Pointer(_) => self.buffer(),
            ParamKind::Image(kind, access) => self.image(kind, access),
            ParamKind::Pipe(_) => self.pipe(),
            ParamKind::Sampler => self.set(Argument::Sampler(self.object::<Sampler>()?.bits), None),
        }
    }
}

#[inline]
fn set_argument(kernel: &Kernel, index: cl_uint, bind: impl FnOnce(ParamKind) -> Result) -> Result {
    bind(kernel.param(index)?.kind).map_err(|error| refuse_argument(kernel, index, error))
}

/// Leaves the argument unset, so that no launch runs on its old value.
#[cold]
fn refuse_argument(kernel: &Kernel, index: cl_uint, error: Error) -> Error {
    kernel.unset_argument(index);
    let Param { type_name, name, .. } = &kernel.info.params[index as usize];
    let place = format!("argument {index} ({type_name} {name}) of kernel '{}'", kernel.info.name);
    Error::new(error.code, format_args!("{place}: {}", error.cause))
}

pub fn clSetKernelArg(
    kernel: Handle<Kernel>,
    index: cl_uint,
    size: usize,
    value: In<u8>,
) -> Result {
    let kernel = kernel.get()?;
    let given = Given { kernel: &kernel, index, size, value };
    set_argument(&kernel, index, |kind| given.bind(kind))
}

pub fn clSetKernelArgSVMPointer(
    kernel: Handle<Kernel>,
    index: cl_uint,
    pointer: Address,
) -> Result {
    let kernel = kernel.get()?;
    set_argument(&kernel, index, |kind| {
        let fits = matches!(kind, ParamKind::Pointer(space) if space != Space::Local);
        ensure!(fits, InvalidArgValue, "it is not a pointer to global or constant memory");
        kernel.set_argument(index, Argument::Shared(pointer.0), None);
        Ok(())
    })
}

/// Kernels can reach all of the host's memory, so there is nothing to record.
pub fn clSetKernelExecInfo(
    kernel: Handle<Kernel>,
    name: cl_kernel_exec_info,
    size: usize,
    value: Address,
) -> Result {
    kernel.get()?;
    let fits = match name {
        CL_KERNEL_EXEC_INFO_SVM_PTRS | CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL => {
            size.is_multiple_of(size_of::<Address>())
        }
        CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM
        | CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL
        | CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL
        | CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL => size == size_of::<cl_bool>(),
        _ => return Err(error!(InvalidValue, "{name:#x} is not a kind of execution information")),
    };
    ensure!(
        fits && (size == 0 || !value.is_null()),
        InvalidValue,
        "the value is null, or cannot have {size} bytes"
    );
    Ok(())
}

pub fn clGetKernelInfo(
    kernel: Handle<Kernel>,
    query: cl_kernel_info,
    capacity: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Result {
    let kernel = kernel.get()?;
    let reply = Reply::new(capacity, value, size);
    match query {
        CL_KERNEL_FUNCTION_NAME => reply.text(&kernel.info.name),
        CL_KERNEL_NUM_ARGS => reply.uint(kernel.info.params.len() as cl_uint),
        CL_KERNEL_REFERENCE_COUNT => reply.references(&kernel),
        CL_KERNEL_CONTEXT => reply.handle(&kernel.program().context),
        CL_KERNEL_PROGRAM => reply.handle(kernel.program()),
        CL_KERNEL_ATTRIBUTES => reply.text(&kernel.info.attributes),
        _ => Err(unknown(query)),
    }
}

pub fn clGetKernelArgInfo(
    kernel: Handle<Kernel>,
    index: cl_uint,
    query: cl_kernel_arg_info,
    capacity: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Result {
    let kernel = kernel.get()?;
    let param = kernel.param(index)?;
    ensure!(
        kernel.program().has_argument_info(),
        KernelArgInfoNotAvailable,
        "the program was built without -cl-kernel-arg-info"
    );
    let reply = Reply::new(capacity, value, size);
    match query {
        CL_KERNEL_ARG_NAME => reply.text(&param.name),
        CL_KERNEL_ARG_TYPE_NAME => reply.text(&param.type_name),
        CL_KERNEL_ARG_ADDRESS_QUALIFIER => reply.uint(match param.kind {
            ParamKind::Pointer(Space::Local) => CL_KERNEL_ARG_ADDRESS_LOCAL,
            ParamKind::Pointer(Space::Constant) => CL_KERNEL_ARG_ADDRESS_CONSTANT,
            ParamKind::Pointer(_) | ParamKind::Image(..) | ParamKind::Pipe(_) => {
                CL_KERNEL_ARG_ADDRESS_GLOBAL
            }
            _ => CL_KERNEL_ARG_ADDRESS_PRIVATE,
        }),
        CL_KERNEL_ARG_ACCESS_QUALIFIER => reply.uint(match param.kind {
            ParamKind::Image(_, ImageAccess::ReadOnly) | ParamKind::Pipe(ImageAccess::ReadOnly) => {
                CL_KERNEL_ARG_ACCESS_READ_ONLY
            }
            ParamKind::Image(_, ImageAccess::WriteOnly)
            | ParamKind::Pipe(ImageAccess::WriteOnly) => CL_KERNEL_ARG_ACCESS_WRITE_ONLY,
            ParamKind::Image(_, ImageAccess::ReadWrite) => CL_KERNEL_ARG_ACCESS_READ_WRITE,
            _ => CL_KERNEL_ARG_ACCESS_NONE,
        }),
        CL_KERNEL_ARG_TYPE_QUALIFIER => {
            let qualifiers = [
                (param.is_const, CL_KERNEL_ARG_TYPE_CONST),
                (param.is_restrict, CL_KERNEL_ARG_TYPE_RESTRICT),
                (param.is_volatile, CL_KERNEL_ARG_TYPE_VOLATILE),
                (matches!(param.kind, ParamKind::Pipe(_)), CL_KERNEL_ARG_TYPE_PIPE),
            ];
            reply.ulong(qualifiers.iter().filter(|it| it.0).map(|it| u64::from(it.1)).sum())
        }
        _ => Err(unknown(query)),
    }
}

/// The kernel on `device`, which may be null if there is only one.
pub fn instance_on(kernel: &Kernel, device: Handle<Device>) -> Result<&Instance> {
    let devices = &kernel.program().devices;
    let is_implied = device.is_null() && devices.len() == 1;
    let device = &devices[if is_implied { 0 } else { device.get()?.nearest_in(devices)? }];
    kernel.instance(device).map_err(|error| error!(InvalidDevice, "{}", error.cause))
}

pub fn clGetKernelWorkGroupInfo(
    kernel: Handle<Kernel>,
    device: Handle<Device>,
    query: cl_kernel_work_group_info,
    capacity: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Result {
    let kernel = kernel.get()?;
    let instance = instance_on(&kernel, device)?;
    let reply = Reply::new(capacity, value, size);
    match query {
        CL_KERNEL_WORK_GROUP_SIZE => reply.size(MAX_GROUP_SIZE),
        CL_KERNEL_COMPILE_WORK_GROUP_SIZE => {
            reply.list(&instance.info.required_size.unwrap_or_default())
        }
        CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => reply.size(PREFERRED_GROUP_MULTIPLE),
        CL_KERNEL_LOCAL_MEM_SIZE => reply.ulong(kernel.local_bytes(instance)),
        CL_KERNEL_PRIVATE_MEM_SIZE => reply.ulong(instance.code.private_bytes()),
        _ => Err(unknown(query)),
    }
}

pub fn clGetKernelSubGroupInfo(
    kernel: Handle<Kernel>,
    device: Handle<Device>,
    query: cl_kernel_sub_group_info,
    input_size: usize,
    input: In<usize>,
    capacity: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Result {
    let kernel = kernel.get()?;
    let info = instance_on(&kernel, device)?.info.clone();
    let required = info.required_size;
    ensure!(max_sub_groups() > 0, InvalidOperation, "the device does not support sub-groups");
    let reply = Reply::new(capacity, value, size);
    // The product of the input, which is from one to `most` sizes.
    let given = |most| {
        let count = input_size / size_of::<usize>();
        ensure!(
            !input.is_null()
                && input_size.is_multiple_of(size_of::<usize>())
                && (1..=most).contains(&count),
            InvalidValue,
            "the input is null, or cannot have {input_size} bytes"
        );
        Ok(input.values().take(count).fold(1, usize::saturating_mul))
    };
    match query {
        CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE => {
            given(3).and_then(|_| reply.size(SUB_GROUP_SIZE.into()))
        }
        CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE => {
            reply.size(given(3)?.div_ceil(SUB_GROUP_SIZE.into()))
        }
        CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT => {
            let local = [given(1)?.saturating_mul(SUB_GROUP_SIZE.into()), 1, 1];
            let fits =
                (1..=MAX_GROUP_SIZE).contains(&local[0]) && required.is_none_or(|it| it == local);
            let dimensions = if value.is_null() { 3 } else { capacity / size_of::<usize>() };
            reply.list(&(if fits { local } else { [0; 3] })[..dimensions.clamp(1, 3)])
        }
        CL_KERNEL_MAX_NUM_SUB_GROUPS => reply.size(max_sub_groups()),
        CL_KERNEL_COMPILE_NUM_SUB_GROUPS => reply.size(info.required_sub_groups.unwrap_or(0)),
        _ => Err(unknown(query)),
    }
}
