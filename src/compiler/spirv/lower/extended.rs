//! The instructions of OpenCL.std, which are the built-in functions under much the same names.

use super::built_ins::Sign;
use super::conversions::rounding_suffix;
use super::{Lowering, Typed};
use crate::compiler::ir::{Cast, Scalar, Value};
use crate::compiler::printf::{self, Kind};
use crate::compiler::spirv::Result;
use crate::compiler::spirv::types::Type;
use crate::compiler::spirv::words::Operands;
use spirv::{FPRoundingMode, OpenclStd100Op as Standard};

impl Lowering<'_, '_> {
    pub(super) fn extended(&mut self, ty: Type, mut operands: Operands) -> Result<Value> {
        use Standard::*;
        if !self.cx.set_has_meaning(operands.word()?)? {
            return Ok(self.nothing());
        }
        let op = operands.choice(Standard::from_u32)?;
        let spelled = format!("{op:?}");
        let name = match op {
            Standard::printf => return self.printf(ty, operands),
            vloadn | vload_halfn | vloada_halfn => {
                let args = [self.next(&mut operands)?, self.next(&mut operands)?];
                return self.built_in(&sized(&spelled, ty), Sign::Unsigned, &args, ty);
            }
            vstoren | vstore_half_r | vstore_halfn | vstore_halfn_r | vstorea_halfn
            | vstorea_halfn_r => {
                let args = self.all(&operands.words::<3>()?)?;
                let mut name = sized(spelled.trim_end_matches("_r"), args[0].ty);
                if spelled.ends_with("_r") {
                    name += rounding_suffix(operands.choice(FPRoundingMode::from_u32)?);
                }
                return self.built_in(&name, Sign::Unsigned, &args, ty);
            }
            fclamp => "clamp",
            fmax_common => "max",
            fmin_common => "min",
            _ => spelled.trim_start_matches("s_").trim_start_matches("u_"),
        };
        let signedness = if spelled.starts_with("s_") { Sign::Signed } else { Sign::Unsigned };
        let args = self.all(operands.rest())?;
        self.built_in(name, signedness, &args, ty)
    }

    fn printf(&mut self, ty: Type, mut operands: Operands) -> Result<Value> {
        let format = self.next(&mut operands)?;
        self.cx.types.pointee(format.ty)?;
        let mut args = Vec::new();
        for Typed { value, ty } in self.all(operands.rest())? {
            args.push(match ty {
                Type::Pointer(..) => (Kind::Pointer, value),
                _ if let Ok(number) = ty.float() => {
                    let value = self.widened(value, number);
                    (Kind::Float, self.builder.cast(Cast::FloatToFloat, value, Scalar::F64))
                }
                _ => {
                    let wide = Type::LONG.with_lanes(ty.lanes());
                    (Kind::Integer, self.resize(Typed { value, ty }, wide, true)?)
                }
            });
        }
        let value = printf::emit(&mut self.builder, format.value, &args);
        self.resize(Typed { value, ty: Type::INT }, ty, true)
    }
}

/// A name with its final `n` replaced by the width of `ty`.
fn sized(name: &str, ty: Type) -> String {
    let stem = name.trim_end_matches('n');
    if ty.lanes() == 1 { stem.into() } else { format!("{stem}{}", ty.lanes()) }
}
