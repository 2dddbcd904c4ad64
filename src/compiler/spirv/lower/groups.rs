//! What a work-group or sub-group does together: copies, votes, broadcasts, shuffles, reductions
//! and scans.

use super::built_ins::Sign::{self, Signed, Unsigned};
use super::{Lowering, Step, Typed};
use crate::compiler::ir::Value;
use crate::compiler::spirv::Result;
use crate::compiler::spirv::types::Type;
use crate::compiler::spirv::words::Operands;
use spirv::{GroupOperation, Op, Scope};

const WORK_GROUP: &str = "work_group";

/// The built-in of an instruction, as its name without the group's.
enum Form {
    /// It takes so many operands as they are; any others become `uint`s.
    Plain(&'static str, usize),
    /// Its name ends with this, and the group operation gives what comes before.
    Combining(&'static str, Sign),
}

fn form(op: Op) -> Option<Form> {
    use {Form::*, Op::*};
    Some(match op {
        GroupAll => Plain("all", 1),
        GroupAny => Plain("any", 1),
        GroupBroadcast => Plain("broadcast", 1),
        GroupNonUniformElect => Plain("elect", 0),
        GroupNonUniformAll => Plain("non_uniform_all", 1),
        GroupNonUniformAny => Plain("non_uniform_any", 1),
        GroupNonUniformAllEqual => Plain("non_uniform_all_equal", 1),
        GroupNonUniformBroadcast => Plain("non_uniform_broadcast", 1),
        GroupNonUniformBroadcastFirst => Plain("broadcast_first", 1),
        GroupNonUniformBallot => Plain("ballot", 1),
        GroupNonUniformInverseBallot => Plain("inverse_ballot", 1),
        GroupNonUniformBallotBitExtract => Plain("ballot_bit_extract", 1),
        GroupNonUniformBallotBitCount => Plain("ballot_bit_count", 1),
        GroupNonUniformBallotFindLSB => Plain("ballot_find_lsb", 1),
        GroupNonUniformBallotFindMSB => Plain("ballot_find_msb", 1),
        GroupNonUniformShuffle => Plain("shuffle", 1),
        GroupNonUniformShuffleXor => Plain("shuffle_xor", 1),
        GroupNonUniformShuffleUp => Plain("shuffle_up", 1),
        GroupNonUniformShuffleDown => Plain("shuffle_down", 1),
        GroupNonUniformRotateKHR => Plain("rotate", 1),
        GroupIAdd | GroupFAdd | GroupNonUniformIAdd | GroupNonUniformFAdd => {
            Combining("add", Unsigned)
        }
        GroupIMulKHR | GroupFMulKHR | GroupNonUniformIMul | GroupNonUniformFMul => {
            Combining("mul", Unsigned)
        }
        GroupUMin | GroupFMin | GroupNonUniformUMin | GroupNonUniformFMin => {
            Combining("min", Unsigned)
        }
        GroupUMax | GroupFMax | GroupNonUniformUMax | GroupNonUniformFMax => {
            Combining("max", Unsigned)
        }
        GroupSMin | GroupNonUniformSMin => Combining("min", Signed),
        GroupSMax | GroupNonUniformSMax => Combining("max", Signed),
        GroupBitwiseAndKHR | GroupNonUniformBitwiseAnd => Combining("and", Unsigned),
        GroupBitwiseOrKHR | GroupNonUniformBitwiseOr => Combining("or", Unsigned),
        GroupBitwiseXorKHR | GroupNonUniformBitwiseXor => Combining("xor", Unsigned),
        GroupLogicalAndKHR | GroupNonUniformLogicalAnd => Combining("logical_and", Signed),
        GroupLogicalOrKHR | GroupNonUniformLogicalOr => Combining("logical_or", Signed),
        GroupLogicalXorKHR | GroupNonUniformLogicalXor => Combining("logical_xor", Signed),
        _ => return None,
    })
}

impl Lowering<'_, '_> {
    pub(super) fn group(&mut self, step: Step) -> Result<Option<Value>> {
        let Step { op, ty, mut operands, .. } = step;
        if matches!(op, Op::GroupAsyncCopy | Op::GroupWaitEvents) {
            return self.group_copy(step).map(Some);
        }
        let Some(form) = form(op) else { return Ok(None) };
        let group = self.group_name(&mut operands)?;
        let (name, sign, kept) = match form {
            Form::Plain(name, kept) => {
                let name = match op {
                    Op::GroupNonUniformRotateKHR if operands.rest().len() > 2 => "clustered_rotate",
                    Op::GroupNonUniformBallotBitCount => {
                        match operands.choice(GroupOperation::from_u32)? {
                            GroupOperation::InclusiveScan => "ballot_inclusive_scan",
                            GroupOperation::ExclusiveScan => "ballot_exclusive_scan",
                            _ => name,
                        }
                    }
                    _ => name,
                };
                (format!("{group}_{name}"), Unsigned, kept)
            }
            Form::Combining(name, sign) => {
                // A sub-group's non-uniform functions serve for the uniform instructions too.
                let among = if group == WORK_GROUP { "" } else { "non_uniform_" };
                let (among, operation) = match operands.choice(GroupOperation::from_u32)? {
                    GroupOperation::Reduce => (among, "reduce"),
                    GroupOperation::InclusiveScan => (among, "scan_inclusive"),
                    GroupOperation::ExclusiveScan => (among, "scan_exclusive"),
                    GroupOperation::ClusteredReduce => ("clustered_", "reduce"),
                    other => return Err(format!("the operation {other:?} is not supported")),
                };
                (format!("{group}_{among}{operation}_{name}"), sign, 1)
            }
        };
        // A work-group's local ids are each a `size_t`, and may come as one vector.
        let index = if group == WORK_GROUP { Type::LONG } else { Type::INT };
        let mut args = Vec::new();
        for given in self.all(operands.rest())? {
            if args.len() < kept {
                args.push(given);
                continue;
            }
            let indices = self.resize(given, index.with_lanes(given.ty.lanes()), false)?;
            args.extend(
                self.builder.lanes(indices).into_iter().map(|value| Typed { value, ty: index }),
            );
        }
        self.built_in(&name, sign, &args, ty).map(Some)
    }

    /// Reads an execution scope, and gives what the names of its built-ins start with.
    pub(super) fn group_name(&mut self, operands: &mut Operands) -> Result<&'static str> {
        let scope = self.value(operands.word()?, Type::INT)?;
        match self.builder.function.bits(scope).and_then(|bits| Scope::from_u32(bits as u32)) {
            Some(Scope::Workgroup) => Ok(WORK_GROUP),
            Some(Scope::Subgroup) => Ok("sub_group"),
            _ => Err("the execution scope must be the constant Workgroup or Subgroup".into()),
        }
    }

    fn group_copy(&mut self, Step { op, ty, mut operands, .. }: Step) -> Result<Value> {
        require!(self.group_name(&mut operands)? == WORK_GROUP, "only a work-group can copy");
        if op == Op::GroupWaitEvents {
            let args = [self.count(&mut operands, Type::INT, false)?, self.next(&mut operands)?];
            return self.built_in("wait_group_events", Signed, &args, ty);
        }
        let mut args = self.all(&operands.words::<2>()?)?;
        for _ in ["count", "stride"] {
            args.push(self.count(&mut operands, Type::LONG, false)?);
        }
        args.push(self.next(&mut operands)?);
        self.built_in("async_work_group_strided_copy", Unsigned, &args, ty)
    }
}
