//! Kernel objects: a function of a built program, and the arguments set so far.

use super::command::{Action, Operands, Work};
use super::device::{Device, LOCAL_MEMORY_BYTES};
use super::error::{Result, ensure, error};
use super::launch::{Argument, KernelCode, NdRange};
use super::memory::Memory;
use super::object::{Header, object};
use super::program::{Attachment, Program};
use crate::compiler::program as compiler;
use crate::exec::FloatMode;
use crate::locks::Mutex;
use smallvec::SmallVec;
use std::sync::{Arc, Weak};

/// What stands behind an argument's value.
#[derive(Clone)]
enum Binding {
    Unset,
    Value,
    /// Setting an argument does not retain it.
    Memory(Weak<Memory>),
}

#[derive(Clone)]
struct Arguments {
    values: Vec<Argument>,
    bindings: Vec<Binding>,
}

/// The kernel as built for one device.
#[derive(Clone)]
pub struct Instance {
    pub info: Arc<compiler::Kernel>,
    pub code: Arc<KernelCode>,
}

#[repr(C)]
pub struct Kernel {
    header: Header,
    pub info: Arc<compiler::Kernel>,
    /// One for each of the program's devices.
    instances: SmallVec<Option<Instance>, 1>,
    arguments: Mutex<Arguments>,
    attachment: Attachment,
}

object!(Kernel, "kernel", InvalidKernel, |kernel| Some(&kernel.program().context));

impl Kernel {
    pub fn new(program: &Arc<Program>, name: &[u8]) -> Result<Arc<Self>> {
        let attachment = Attachment::new(program);
        let mut lacking = false;
        let instances: SmallVec<_, 1> = program.map_builds(|build| {
            let (compiled, executable) = build.compiled.as_ref().zip(build.executable.as_ref())?;
            let index = compiled.kernel_named(name);
            lacking |= index.is_none();
            let info = compiled.program.kernels[index?].clone();
            Some(Instance { info, code: executable.kernel(index?) })
        });

        let mut infos = instances.iter().flatten().map(|instance| &instance.info);
        let name = name.escape_ascii();
        let Some(info) = infos.next().cloned() else {
            program.runnable()?;
            return Err(error!(InvalidKernelName, "the program has no kernel '{name}'"));
        };
        let kinds =
            |info: &compiler::Kernel| info.params.iter().map(|it| it.kind).collect::<Vec<_>>();
        let agree = !lacking && infos.all(|other| kinds(other) == kinds(&info));
        ensure!(agree, InvalidKernelDefinition, "kernel '{name}' differs between the devices");

        let count = info.params.len();
        let values = vec![Argument::Shared(0); count];
        let arguments = Arguments { values, bindings: vec![Binding::Unset; count] }.into();
        Ok(Arc::new(Self { header: Header::new::<Self>(), info, instances, arguments, attachment }))
    }

    pub fn duplicate(&self) -> Arc<Self> {
        Arc::new(Self {
            header: Header::new::<Self>(),
            info: self.info.clone(),
            instances: self.instances.clone(),
            arguments: self.arguments.lock().clone().into(),
            attachment: Attachment::new(self.program()),
        })
    }

    pub fn program(&self) -> &Arc<Program> {
        self.attachment.program()
    }

    #[inline]
    pub fn instance(&self, device: &Arc<Device>) -> Result<&Instance> {
        let index = device.nearest_in(&self.program().devices).ok();
        index.and_then(|index| self.instances[index].as_ref()).ok_or_else(|| {
            error!(InvalidProgramExecutable, "the program has not been built for the device")
        })
    }

    #[inline]
    pub fn param(&self, index: u32) -> Result<&compiler::Param> {
        let compiler::Kernel { name, params, .. } = &*self.info;
        params.get(index as usize).ok_or_else(|| {
            error!(
                InvalidArgIndex,
                "kernel '{name}' has {} arguments, none at {index}",
                params.len()
            )
        })
    }

    /// `memory` is the object that `value` points into.
    #[inline(always)]
    pub fn set_argument(&self, index: u32, value: Argument, memory: Option<&Arc<Memory>>) {
        let mut arguments = self.arguments.lock();
        match (&mut arguments.values[index as usize], value) {
            // Moving the whole value would stall on the fields that have just been written.
            (Argument::Buffer { address, size }, Argument::Buffer { address: at, size: bytes }) => {
                (*address, *size) = (at, bytes)
            }
            (held, value) => *held = value,
        }
        match (&mut arguments.bindings[index as usize], memory) {
            // Programs set every argument before every launch, and counting references is slow.
            (Binding::Memory(held), Some(memory)) if held.as_ptr() == Arc::as_ptr(memory) => {}
            (binding, Some(memory)) => *binding = Binding::Memory(Arc::downgrade(memory)),
            (binding, None) => *binding = Binding::Value,
        }
    }

    /// Like `set_argument`, but writes over the last value where it lies.
    #[inline]
    pub fn set_bytes(&self, index: u32, bytes: &[u8]) {
        let mut arguments = self.arguments.lock();
        match &mut arguments.values[index as usize] {
            Argument::Bytes(held) => held.copy_from_slice(bytes),
            value => *value = Argument::Bytes(bytes.into()),
        }
        arguments.bindings[index as usize] = Binding::Value;
    }

    pub fn unset_argument(&self, index: u32) {
        self.arguments.lock().bindings[index as usize] = Binding::Unset;
    }

    /// The local memory of one work-group, with the arguments as they are now.
    pub fn local_bytes(&self, instance: &Instance) -> u64 {
        self.arguments.lock().local_bytes(instance)
    }

    pub fn check_arguments(&self) -> Result {
        self.operands(&self.arguments.lock()).map(drop)
    }

    /// The work of one launch, with the arguments as they are now.
    pub fn launch(&self, instance: &Instance, range: &NdRange) -> Result<Work> {
        let arguments = self.arguments.lock();
        let operands = self.operands(&arguments)?;
        let local = arguments.local_bytes(instance);
        ensure!(
            local <= LOCAL_MEMORY_BYTES,
            OutOfResources,
            "kernel '{}' needs {local} bytes of local memory, and the device has {LOCAL_MEMORY_BYTES}",
            self.info.name
        );
        let _mode = FloatMode::enter();
        Ok(Work {
            action: Action::Kernel(instance.code.prepare_in(
                Some(&self.program().context),
                &arguments.values,
                range,
            )?),
            operands,
        })
    }

    fn operands(&self, arguments: &Arguments) -> Result<Operands> {
        let mut operands = Operands::new();
        for (index, binding) in arguments.bindings.iter().enumerate() {
            let missing = |fault| {
                let (kernel, name) = (&self.info.name, &self.info.params[index].name);
                error!(
                    InvalidKernelArgs,
                    "argument {index} ('{name}') of kernel '{kernel}' {fault}"
                )
            };
            match binding {
                Binding::Unset => return Err(missing("is not set")),
                Binding::Value => {}
                Binding::Memory(memory) => {
                    operands.push(memory.upgrade().ok_or_else(|| missing("has been released"))?)
                }
            }
        }
        Ok(operands)
    }
}

impl Arguments {
    fn local_bytes(&self, instance: &Instance) -> u64 {
        let size =
            |value: &Argument| if let Argument::Local(size) = value { *size as u64 } else { 0 };
        self.values.iter().map(size).fold(instance.code.local_bytes(), u64::saturating_add)
    }
}
