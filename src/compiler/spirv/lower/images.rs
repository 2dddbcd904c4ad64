//! Reading, writing and measuring images.

use super::built_ins::Sign::{self, Signed, Unsigned};
use super::{Lowering, Step, Typed};
use crate::compiler::builtins::{Element, Number};
use crate::compiler::image::{Encoding, ORDERS, TYPES};
use crate::compiler::ir::{Args, Binary, Compare, Scalar, Value};
use crate::compiler::program::ImageKind;
use crate::compiler::spirv::Result;
use crate::compiler::spirv::types::Type;
use crate::compiler::spirv::words::Operands;
use spirv::{ImageOperands, Op};

/// The built-ins that give each of an image's sizes.
fn measures(kind: ImageKind) -> &'static [&'static str] {
    match kind {
        ImageKind::D1 | ImageKind::D1Buffer => &["get_image_width"],
        ImageKind::D1Array => &["get_image_width", "get_image_array_size"],
        ImageKind::D2 => &["get_image_width", "get_image_height"],
        ImageKind::D2Array => &["get_image_width", "get_image_height", "get_image_array_size"],
        ImageKind::D3 => &["get_image_width", "get_image_height", "get_image_depth"],
    }
}

impl Lowering<'_, '_> {
    pub(super) fn image(&mut self, step: Step) -> Result<Option<Value>> {
        let Step { op, ty, mut operands, .. } = step;
        Ok(Some(match op {
            Op::SampledImage => {
                let (image, kind) = self.plain_image(&mut operands)?;
                require!(
                    matches!(ty, Type::SampledImage(own, _) if own == kind),
                    "it cannot give {ty}"
                );
                let sampler = self.value(operands.word()?, Type::Sampler)?;
                let sampler = self.builder.resize(sampler, Scalar::I64, false);
                self.builder.build(&[image.value, sampler])
            }
            Op::Image => {
                let [image, _] = self.sampled_image(&mut operands)?;
                image.ty.expect(ty).map(|()| image.value)?
            }
            Op::ImageSampleExplicitLod => {
                let [image, sampler] = self.sampled_image(&mut operands)?;
                let args = [image, sampler, self.coordinates(&mut operands)?];
                self.pixel("read_image", &args, ty, ty, operands)?
            }
            Op::ImageRead | Op::ImageFetch => {
                let args = [self.plain_image(&mut operands)?.0, self.coordinates(&mut operands)?];
                self.pixel("read_image", &args, ty, ty, operands)?
            }
            Op::ImageWrite => {
                let (image, _) = self.plain_image(&mut operands)?;
                let args = [image, self.coordinates(&mut operands)?, self.next(&mut operands)?];
                self.pixel("write_image", &args, args[2].ty, Type::Void, operands)?
            }
            Op::ImageQuerySize | Op::ImageQuerySizeLod => {
                let (image, kind) = self.plain_image(&mut operands)?;
                let lane = Type::Number(ty.integer()?).with_lanes(1);
                let sizes =
                    measures(kind).iter().map(|name| self.built_in(name, Signed, &[image], lane));
                let sizes: Args = sizes.collect::<Result<_>>()?;
                self.builder.build(&sizes)
            }
            Op::ImageQueryFormat | Op::ImageQueryOrder => {
                // SPIR-V lists these in the order of OpenCL's numbers, but from zero.
                let (name, first) = match op {
                    Op::ImageQueryFormat => ("get_image_channel_data_type", TYPES[0].id),
                    _ => ("get_image_channel_order", ORDERS[0].id),
                };
                let (image, _) = self.plain_image(&mut operands)?;
                let number = self.built_in(name, Signed, &[image], Type::INT)?;
                let value = self.builder.binary_with(Binary::Sub, number, first.into());
                self.resize(Typed { value, ty: Type::INT }, ty, false)?
            }
            _ => return Ok(None),
        }))
    }

    fn plain_image(&mut self, operands: &mut Operands) -> Result<(Typed, ImageKind)> {
        match self.next(operands)? {
            image @ Typed { ty: Type::Image(kind, _), .. } => Ok((image, kind)),
            other => Err(format!("expected an image, found {}", other.ty)),
        }
    }

    /// The image and the sampler.
    fn sampled_image(&mut self, operands: &mut Operands) -> Result<[Typed; 2]> {
        let Typed { value, ty } = self.next(operands)?;
        let Type::SampledImage(kind, access) = ty else {
            return Err(format!("expected a sampled image, found {ty}"));
        };
        let [image, sampler] = [0, 1].map(|lane| self.builder.extract(value, lane));
        let sampler = self.builder.resize(sampler, Scalar::I32, false);
        Ok([
            Typed { value: image, ty: Type::Image(kind, access) },
            Typed { value: sampler, ty: Type::Sampler },
        ])
    }

    /// OpenCL C has four where three would do.
    fn coordinates(&mut self, operands: &mut Operands) -> Result<Typed> {
        let given = self.next(operands)?;
        if given.ty.lanes() != 3 {
            return Ok(given);
        }
        let mut lanes = self.builder.lanes(given.value);
        lanes.push(lanes[2]);
        Ok(Typed { value: self.builder.build(&lanes), ty: given.ty.with_lanes(4) })
    }

    /// Calls the form of a built-in that suits the colour. Unless the image operands give the
    /// sign of an integer colour, the image's format does.
    fn pixel(
        &mut self,
        stem: &str,
        args: &[Typed],
        colour: Type,
        result: Type,
        mut operands: Operands,
    ) -> Result<Value> {
        let of_sign = |this: &mut Self, sign: Sign| {
            let name = format!("{stem}{}", if sign == Signed { "i" } else { "ui" });
            this.built_in(&name, sign, args, result)
        };
        let mask = ImageOperands::from_bits_truncate(operands.optional().unwrap_or(0));
        match colour {
            Type::Number(Number { element: Element::Float, .. }) => {
                self.built_in(&format!("{stem}f"), Signed, args, result)
            }
            Type::Number(Number { element: Element::Half, .. }) => {
                self.built_in(&format!("{stem}h"), Signed, args, result)
            }
            _ if mask.contains(ImageOperands::SIGN_EXTEND) => of_sign(self, Signed),
            _ if mask.contains(ImageOperands::ZERO_EXTEND) => of_sign(self, Unsigned),
            _ => {
                let format =
                    self.built_in("get_image_channel_data_type", Signed, &args[..1], Type::INT)?;
                let mut is_signed = self.builder.boolean(false);
                for signed in TYPES.iter().filter(|ty| ty.encoding == Encoding::Signed) {
                    let is_this = self.builder.compare_with(Compare::Eq, format, signed.id.into());
                    is_signed = self.builder.binary(Binary::Or, is_signed, is_this);
                }
                let arm = |this: &mut Self, holds| {
                    Ok([of_sign(this, if holds { Signed } else { Unsigned })?].into())
                };
                Ok(self.either(is_signed, arm)?[0])
            }
        }
    }
}
