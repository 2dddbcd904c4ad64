//! The Cranelift back end: compiles functions in machine form, and links a variant in one module.

mod translate;
mod vector;

use super::Compiled;
use crate::compiler::ir::{Function, Symbol};
use crate::lazy::Lazy;
use cranelift_codegen::binemit::Reloc;
use cranelift_codegen::ir::{AbiParam, Signature, types};
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_jit::{JITBuilder, JITMemoryProvider, JITModule};
use cranelift_module::{FuncId, Linkage, Module};
use rustc_hash::FxHashMap;

/// Far more than any instruction becomes. Only address space is set aside by it.
const BYTES_PER_INSTRUCTION: usize = 512;
const CODE_ALIGNMENT: u64 = 64;

fn isa(optimise: bool) -> Result<OwnedTargetIsa, String> {
    static ISAS: [Lazy<Result<OwnedTargetIsa, String>>; 2] =
        [Lazy::new(|| new_isa(false)), Lazy::new(|| new_isa(true))];
    (*ISAS[usize::from(optimise)]).clone()
}

fn new_isa(optimise: bool) -> Result<OwnedTargetIsa, String> {
    let mut flags = settings::builder();
    let choices = [
        ("opt_level", if optimise { "speed" } else { "none" }),
        ("enable_verifier", if cfg!(debug_assertions) { "true" } else { "false" }),
        ("enable_probestack", "true"),
        ("probestack_strategy", "inline"),
        // It would merge volatile accesses, and ours has done the rest.
        ("enable_alias_analysis", "false"),
        ("unwind_info", "false"),
        ("is_pic", "false"),
        ("use_colocated_libcalls", "false"),
    ];
    for (name, value) in choices {
        flags.set(name, value).map_err(|error| error.to_string())?;
    }
    cranelift_native::builder()?
        .finish(settings::Flags::new(flags))
        .map_err(|error| error.to_string())
}

/// Describes the instructions that may be used on this CPU.
pub fn target() -> Result<&'static str, String> {
    static TARGET: Lazy<Result<String, String>> = Lazy::new(|| {
        let isa = isa(false)?;
        let flags = isa.isa_flags().into_iter();
        Ok(flags.fold(isa.triple().to_string(), |text, flag| format!("{text} {flag}")))
    });
    TARGET.as_deref().map_err(String::clone)
}

fn signature(module: &JITModule, params: usize, has_result: bool) -> Signature {
    let mut signature = module.make_signature();
    signature.params = vec![AbiParam::new(types::I64); params];
    signature.returns = vec![AbiParam::new(types::I64); has_result.into()];
    signature
}

/// The last function is the entry. `emitted` is the finished code of the function that it calls.
pub fn compile(
    functions: &[Function],
    emitted: Option<(Symbol, Vec<u8>)>,
    memory: &mut dyn FnMut(usize) -> Option<Box<dyn JITMemoryProvider + Send>>,
) -> Result<Compiled, String> {
    let size = functions
        .iter()
        .map(|function| (function.size() + 16) * BYTES_PER_INSTRUCTION)
        .sum::<usize>();
    let provider = memory(size + emitted.as_ref().map_or(0, |code| code.1.len()));
    let mut builder =
        JITBuilder::with_isa(isa(emitted.is_none())?, cranelift_module::default_libcall_names());
    builder.memory_provider(provider.ok_or("there is no memory for the kernel's code")?);
    link(&mut JITModule::new(builder), functions, emitted).map_err(|error| format!("{error:?}"))
}

fn link(
    module: &mut JITModule,
    functions: &[Function],
    emitted: Option<(Symbol, Vec<u8>)>,
) -> Result<Compiled, Box<cranelift_module::ModuleError>> {
    let mut ids = FxHashMap::<Symbol, FuncId>::default();
    let signature_of = |module: &JITModule, function: &Function| {
        signature(module, function.params().len(), !function.result.is_void())
    };
    if let Some((name, bytes)) = emitted {
        let id = module.declare_function(&name, Linkage::Local, &signature(module, 6, false))?;
        module.define_function_bytes(id, CODE_ALIGNMENT, &bytes, &[])?;
        ids.insert(name, id);
    }
    for function in functions {
        ids.insert(
            function.name.clone(),
            module.declare_function(
                &function.name,
                Linkage::Local,
                &signature_of(module, function),
            )?,
        );
    }
    let mut context = module.make_context();
    let (mut stack_bytes, mut is_movable) = (0, true);
    for function in functions {
        context.func.signature = signature_of(module, function);
        translate::translate(function, module, &ids, &mut context.func);
        module.define_function(ids[&function.name], &mut context)?;
        let layout = context.compiled_code().and_then(|code| code.buffer.frame_layout());
        stack_bytes += layout.map_or(0, |layout| u64::from(layout.frame_to_fp_offset));
        let relocations = context.compiled_code().map_or(&[][..], |code| code.buffer.relocs());
        is_movable &=
            relocations.iter().all(|it| matches!(it.kind, Reloc::X86CallPCRel4 | Reloc::Arm64Call));
        module.clear_context(&mut context);
    }
    module.finalize_definitions()?;
    let entry = module.get_finalized_function(ids[&functions[functions.len() - 1].name]);
    Ok(Compiled { entry: entry.expose_provenance(), stack_bytes, is_movable })
}
