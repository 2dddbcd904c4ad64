//! Creating, building and querying programs. A build is over when its call returns.

use super::context::{ObjectCallback, bind, check_callback_data};
use super::pointers::share_all;
use super::prelude::*;
use super::reply::unknown;
use crate::compiler::program::{Header, Intermediate, ProgramKind};
use crate::runtime::error::Code;
use crate::runtime::program::{Build, Compiled, Origin, Program};

/// The places in `all` of the listed devices, or of every one if the list is empty.
pub fn listed_devices(
    all: &[Arc<Device>],
    count: cl_uint,
    list: In<Handle<Device>>,
) -> Result<Vec<usize>> {
    let places = list.list(count, "the device list")?.map(|it| it.get()?.nearest_in(all));
    if count == 0 { Ok((0..all.len()).collect()) } else { places.collect() }
}

fn with_devices(context: Arc<Context>, places: &[usize], origin: Origin) -> Arc<Program> {
    let devices = places.iter().map(|&place| context.devices[place].clone()).collect();
    Program::new(context, devices, origin)
}

/// Calls back unless the build was refused before it began.
fn notify(
    outcome: Result,
    callback: Option<ObjectCallback>,
    program: Handle<Program>,
    data: Address,
) -> Result {
    let refused = outcome.as_ref().is_err_and(|error| error.code == Code::InvalidOperation);
    if callback.is_some() && !refused {
        bind(callback, program, data)?();
    }
    outcome
}

pub fn clCreateProgramWithSource(
    context: Handle<Context>,
    count: cl_uint,
    strings: In<In<c_char>>,
    lengths: In<usize>,
) -> Result<Arc<Program>> {
    let context = context.share()?;
    let mut source = Vec::new();
    let lengths = lengths.values().chain(std::iter::repeat(0));
    for (string, length) in strings.nonempty_list(count, "the list of strings")?.zip(lengths) {
        let counted = string.cast::<u8>();
        let text = if length == 0 { string.text() } else { counted.bytes(length) };
        let text = text.ok_or_else(|| error!(InvalidValue, "a source string is null"))?;
        // Many applications count the terminator in.
        let text = &text[..text.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)];
        source.try_reserve(text.len()).map_err(|cause| error!(OutOfHostMemory, "{cause}"))?;
        source.extend_from_slice(text);
    }
    Ok(Program::new(context.clone(), context.devices.clone(), Origin::Source(source)))
}

pub fn clCreateProgramWithIL(
    context: Handle<Context>,
    module: In<u8>,
    length: usize,
) -> Result<Arc<Program>> {
    let context = context.share()?;
    let bytes = module.bytes(length).ok_or_else(|| error!(InvalidValue, "the module is null"))?;
    let input =
        Intermediate::new(bytes).map_err(|it| error!(InvalidValue, "{}", it.log.trim_end()))?;
    Ok(Program::new(context.clone(), context.devices.clone(), Origin::Intermediate(input.into())))
}

pub fn clSetProgramSpecializationConstant(
    program: Handle<Program>,
    id: cl_uint,
    size: usize,
    value: In<u8>,
) -> Result {
    program.get()?.specialize(id, value.bytes(size))
}

pub fn clCreateProgramWithBinary(
    context: Handle<Context>,
    count: cl_uint,
    devices: In<Handle<Device>>,
    lengths: In<usize>,
    binaries: In<In<u8>>,
    statuses: Out<cl_int>,
) -> Result<Arc<Program>> {
    let context = context.share()?;
    ensure!(count > 0, InvalidValue, "the device list is empty");
    let places = listed_devices(&context.devices, count, devices)?;
    let load = |(binary, length): (In<u8>, usize)| {
        let bytes = binary.bytes(length).filter(|bytes| !bytes.is_empty());
        Compiled::load(bytes.ok_or_else(|| error!(InvalidValue, "a binary is null or empty"))?)
    };
    let binaries = binaries.list(count, "the list of binaries")?;
    let loaded: Vec<_> =
        binaries.zip(lengths.list(count, "the list of lengths")?).map(load).collect();
    let status =
        |it: &Result<_>| it.as_ref().map_or_else(|error| error.code as cl_int, |_| CL_SUCCESS);
    statuses.set_all(&loaded.iter().map(status).collect::<Vec<_>>());
    Ok(with_devices(context, &places, Origin::Binaries(loaded.into_iter().collect::<Result<_>>()?)))
}

pub fn clRetainProgram(program: Handle<Program>) -> Result {
    program.retain()
}

pub fn clReleaseProgram(program: Handle<Program>) -> Result {
    program.release()
}

pub fn clBuildProgram(
    handle: Handle<Program>,
    count: cl_uint,
    devices: In<Handle<Device>>,
    options: In<c_char>,
    callback: Option<ObjectCallback>,
    data: Address,
) -> Result {
    let program = handle.share()?;
    let targets = listed_devices(&program.devices, count, devices)?;
    check_callback_data(callback.is_some(), data)?;
    notify(program.build(&targets, options.text().unwrap_or_default()), callback, handle, data)
}

pub fn clCompileProgram(
    handle: Handle<Program>,
    count: cl_uint,
    devices: In<Handle<Device>>,
    options: In<c_char>,
    header_count: cl_uint,
    headers: In<Handle<Program>>,
    names: In<In<c_char>>,
    callback: Option<ObjectCallback>,
    data: Address,
) -> Result {
    let program = handle.share()?;
    let targets = listed_devices(&program.devices, count, devices)?;
    check_callback_data(callback.is_some(), data)?;
    let names: Vec<_> = names.list(header_count, "the list of header names")?.collect();
    let sources = share_all(headers.list(header_count, "the list of headers")?)?;
    let mut headers = Vec::new();
    for (name, header) in names.iter().zip(&sources) {
        program.context.check_owns(&**header)?;
        let name = name.text().ok_or_else(|| error!(InvalidValue, "a header's name is null"))?;
        headers.push(Header { name, source: header.source()? });
    }
    let outcome = program.compile(&targets, options.text().unwrap_or_default(), &headers);
    notify(outcome, callback, handle, data)
}

/// A link that fails still gives its program, which holds the log.
pub fn clLinkProgram(
    context: Handle<Context>,
    count: cl_uint,
    devices: In<Handle<Device>>,
    options: In<c_char>,
    input_count: cl_uint,
    inputs: In<Handle<Program>>,
    callback: Option<ObjectCallback>,
    data: Address,
) -> Result<(Handle<Program>, Result)> {
    let context = context.share()?;
    let places = listed_devices(&context.devices, count, devices)?;
    check_callback_data(callback.is_some(), data)?;
    let inputs = share_all(inputs.nonempty_list(input_count, "the list of programs")?)?;
    inputs.iter().try_for_each(|input| context.check_owns(&**input))?;

    let program = with_devices(context, &places, Origin::Link);
    match program.link(&inputs, options.text().unwrap_or_default()) {
        Err(error) if error.code != Code::LinkProgramFailure => Err(error),
        outcome => {
            let handle = Handle::give(program);
            Ok((handle, notify(outcome, callback, handle, data)))
        }
    }
}

fn binary(build: &Build) -> &[u8] {
    build.compiled.as_ref().map_or(&[], |compiled| compiled.binary())
}

pub fn clGetProgramInfo(
    program: Handle<Program>,
    query: cl_program_info,
    capacity: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Result {
    let program = program.get()?;
    let reply = Reply::new(capacity, value, size);
    match query {
        CL_PROGRAM_REFERENCE_COUNT => reply.references(&program),
        CL_PROGRAM_CONTEXT => reply.handle(&program.context),
        CL_PROGRAM_NUM_DEVICES => reply.uint(program.devices.len() as cl_uint),
        CL_PROGRAM_DEVICES => reply.handles(&program.devices),
        CL_PROGRAM_SOURCE => reply.text(program.source().unwrap_or_default()),
        CL_PROGRAM_IL => {
            reply.list(program.intermediate().as_ref().map_or(&[], |it| it.module.bytes()))
        }
        CL_PROGRAM_BINARY_SIZES => {
            reply.list(&program.builds().iter().map(|it| binary(it).len()).collect::<Vec<_>>())
        }
        CL_PROGRAM_BINARIES => {
            let builds = program.builds();
            let places = reply.room(builds.len() * size_of::<Out<u8>>())?.cast::<Out<u8>>();
            for (build, place) in builds.iter().zip(places.contents().values()) {
                place.set_all(binary(build));
            }
            Ok(())
        }
        CL_PROGRAM_NUM_KERNELS => reply.size(program.runnable()?.kernels.len()),
        CL_PROGRAM_KERNEL_NAMES => {
            let built = program.runnable()?;
            reply.text(built.kernels.iter().map(|it| &it.name[..]).collect::<Vec<_>>().join(";"))
        }
        CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT | CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT => {
            program.runnable().and_then(|_| reply.flag(false))
        }
        _ => Err(unknown(query)),
    }
}

pub fn clGetProgramBuildInfo(
    program: Handle<Program>,
    device: Handle<Device>,
    query: cl_program_build_info,
    capacity: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Result {
    let build = program.get()?.build_for(&*device.get()?)?;
    let reply = Reply::new(capacity, value, size);
    match query {
        CL_PROGRAM_BUILD_STATUS => reply.list(&[build.status]),
        CL_PROGRAM_BUILD_OPTIONS => reply.text(build.options),
        CL_PROGRAM_BUILD_LOG => reply.text(&*build.log),
        CL_PROGRAM_BINARY_TYPE => reply.uint(match build.compiled.map(|it| it.program.kind) {
            None => CL_PROGRAM_BINARY_TYPE_NONE,
            Some(ProgramKind::Object) => CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT,
            Some(ProgramKind::Library) => CL_PROGRAM_BINARY_TYPE_LIBRARY,
            Some(ProgramKind::Executable) => CL_PROGRAM_BINARY_TYPE_EXECUTABLE,
        }),
        CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE => {
            reply.size(build.compiled.map_or(0, |it| it.program.variable_bytes() as usize))
        }
        _ => Err(unknown(query)),
    }
}
