//! The commands that can be enqueued or recorded in a command buffer, one row each.
//!
//! Both calls of a row take the same operands, which one function checks.

use super::enqueue::Recorder;
use super::prelude::*;
use super::{buffer_commands, image_commands, kernel_commands, queue, svm};
use crate::runtime::command_buffer::CommandBuffer;
use crate::runtime::kernel::Kernel;

type Mem = Handle<Memory>;
type Triple = In<[usize; 3]>;

macro_rules! commands {
    ($($($enqueue:ident)?, $record:ident: $module:ident::$command:ident $operands:tt;)*) => {$(
        $(commands!(@enqueue $enqueue $module $command $operands);)?
        commands!(@record $record $module $command $operands);
    )*};
    (@enqueue $name:ident $module:ident $command:ident ($($operand:ident: $type:ty),*)) => {
        pub fn $name(
            queue: Handle<Queue>,
            $($operand: $type,)*
            waits: cl_uint,
            wait_list: In<Handle<Event>>,
            event: Out<Handle<Event>>,
        ) -> Result {
            $module::$command(Enqueue::new(queue, waits, wait_list, event)?, $($operand),*)
        }
    };
    (@record $name:ident $module:ident $command:ident ($($operand:ident: $type:ty),*)) => {
        pub fn $name(
            commands: Handle<CommandBuffer>,
            queue: Handle<Queue>,
            properties: In<cl_command_properties_khr>,
            $($operand: $type,)*
            waits: cl_uint,
            wait_list: In<cl_sync_point_khr>,
            sync_point: Out<cl_sync_point_khr>,
            mutable: Address,
        ) -> Result {
            let recorder = Recorder { buffer: commands.get()?, wait_list, sync_point };
            check_unused(queue, properties, mutable)?;
            $module::$command(Enqueue::recording(recorder, waits)?, $($operand),*)
        }
    };
}

/// The arguments that only extensions of command buffers give a meaning to.
fn check_unused(queue: Handle<Queue>, properties: In<u64>, mutable: Address) -> Result {
    ensure!(queue.is_null(), InvalidCommandQueue, "a recorded command takes no queue");
    let has_properties = properties.optional().is_some_and(|name| name != 0);
    ensure!(!has_properties, InvalidValue, "a recorded command has no properties");
    ensure!(mutable.is_null(), InvalidValue, "a recorded command cannot be changed");
    Ok(())
}

commands! {
    clEnqueueBarrierWithWaitList, clCommandBarrierWithWaitListKHR: queue::barrier();
    clEnqueueNDRangeKernel, clCommandNDRangeKernelKHR: kernel_commands::launch_range(
        kernel: Handle<Kernel>, dimensions: cl_uint,
        offset: In<usize>, global: In<usize>, local: In<usize>
    );
    clEnqueueCopyBuffer, clCommandCopyBufferKHR: buffer_commands::copy_range(
        source: Mem, target: Mem, source_offset: usize, target_offset: usize, size: usize
    );
    clEnqueueCopyBufferRect, clCommandCopyBufferRectKHR: buffer_commands::copy_rectangle(
        source: Mem, target: Mem, source_origin: Triple, target_origin: Triple, extent: Triple,
        source_row: usize, source_slice: usize, target_row: usize, target_slice: usize
    );
    clEnqueueFillBuffer, clCommandFillBufferKHR: buffer_commands::fill(
        buffer: Mem, pattern: In<u8>, pattern_size: usize, offset: usize, size: usize
    );
    clEnqueueCopyImage, clCommandCopyImageKHR: image_commands::copy(
        source: Mem, target: Mem, source_origin: Triple, target_origin: Triple, size: Triple
    );
    clEnqueueCopyImageToBuffer, clCommandCopyImageToBufferKHR: image_commands::copy_to_buffer(
        image: Mem, buffer: Mem, origin: Triple, size: Triple, offset: usize
    );
    clEnqueueCopyBufferToImage, clCommandCopyBufferToImageKHR: image_commands::copy_from_buffer(
        buffer: Mem, image: Mem, offset: usize, origin: Triple, size: Triple
    );
    clEnqueueFillImage, clCommandFillImageKHR: image_commands::fill(
        image: Mem, colour: In<[u32; 4]>, origin: Triple, size: Triple
    );
    clEnqueueSVMMemFill, clCommandSVMMemFillKHR: svm::fill(
        target: Address, pattern: In<u8>, pattern_size: usize, size: usize
    );
    // The enqueued copy may also block.
    , clCommandSVMMemcpyKHR: svm::copy(target: Address, source: Address, size: usize);
}
