//! Pipes. Every instruction ends with the packet's size and alignment, of which the built-ins that
//! move a packet take the first.

use super::built_ins::Sign::Unsigned;
use super::{Lowering, Step};
use crate::compiler::ir::Value;
use crate::compiler::spirv::Result;
use crate::compiler::spirv::types::Type;
use spirv::Op;

impl Lowering<'_, '_> {
    pub(super) fn pipe(&mut self, step: Step) -> Result<Option<Value>> {
        let Step { op, ty, mut operands, .. } = step;
        // With the number of operands that the built-in takes.
        let (name, count) = match op {
            Op::ReadPipe => ("read_pipe", 3),
            Op::WritePipe => ("write_pipe", 3),
            Op::ReservedReadPipe => ("read_pipe", 5),
            Op::ReservedWritePipe => ("write_pipe", 5),
            Op::ReserveReadPipePackets => ("reserve_read_pipe", 2),
            Op::ReserveWritePipePackets => ("reserve_write_pipe", 2),
            Op::CommitReadPipe => ("commit_read_pipe", 2),
            Op::CommitWritePipe => ("commit_write_pipe", 2),
            Op::GroupReserveReadPipePackets => ("_reserve_read_pipe", 2),
            Op::GroupReserveWritePipePackets => ("_reserve_write_pipe", 2),
            Op::GroupCommitReadPipe => ("_commit_read_pipe", 2),
            Op::GroupCommitWritePipe => ("_commit_write_pipe", 2),
            Op::IsValidReserveId => ("is_valid_reserve_id", 1),
            Op::GetNumPipePackets => ("get_pipe_num_packets", 1),
            Op::GetMaxPipePackets => ("get_pipe_max_packets", 1),
            _ => return Ok(None),
        };
        let group = if name.starts_with('_') { self.group_name(&mut operands)? } else { "" };
        let mut args = Vec::new();
        for _ in 0..count {
            let given = self.next(&mut operands)?;
            args.push(match given.ty {
                Type::Pointer(..) => self.untyped(given)?,
                _ => self.argument(given, Unsigned)?,
            });
        }
        self.call_built_in(&format!("{group}{name}"), &args, ty).map(Some)
    }
}
