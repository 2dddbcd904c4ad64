//! The module's types, laid out in memory as OpenCL C's are.

use super::decorations::Flag;
use super::words::{Id, Operands};
use super::{Context, Result};
use crate::compiler::builtins::{Element, Number, Ty};
use crate::compiler::front::limits::{MAX_OBJECT_BYTES, MAX_TYPE_DEPTH};
use crate::compiler::ir::{self, Scalar, Space, Stored};
use crate::compiler::program::{ImageAccess, ImageKind};
use rustc_hash::FxHashMap;
use spirv::{AccessQualifier, Dim, Op, StorageClass};
use std::rc::Rc;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Void,
    /// With its count of lanes.
    Bool(u8),
    /// SPIR-V's integers have no sign. Here they are unsigned, so narrow values are zero-extended.
    Number(Number),
    /// With its own id, since what it points to may be declared later.
    Pointer(Space, Id),
    /// An array or a struct. As a value, it is the address of memory that does not change.
    Aggregate(Id),
    Image(ImageKind, ImageAccess),
    /// As a value, a vector of the image and the sampler.
    SampledImage(ImageKind, ImageAccess),
    Sampler,
    Event,
    Pipe(ImageAccess),
    Reservation,
    /// Can only be pointed to.
    Opaque,
}

enum Shape {
    Array(Type, u64),
    /// Each member with its offset.
    Struct(Vec<(u64, Type)>),
}

struct Aggregate {
    shape: Shape,
    size: u64,
    align: u32,
    depth: u32,
}

pub struct Signature {
    pub result: Type,
    pub params: Vec<Type>,
}

#[derive(Default)]
pub struct Types {
    by_id: FxHashMap<Id, Type>,
    aggregates: FxHashMap<Id, Aggregate>,
    pointees: FxHashMap<Id, Type>,
    signatures: FxHashMap<Id, Rc<Signature>>,
    /// Some struct is packed, so a pointer need not be aligned as its type is.
    pub has_packed: bool,
}

impl Type {
    pub const BOOL: Self = Self::Bool(1);
    pub const INT: Self = Self::scalar(Element::UInt);
    pub const LONG: Self = Self::scalar(Element::ULong);

    pub const fn scalar(element: Element) -> Self {
        Self::Number(Number { element, lanes: 1 })
    }

    pub fn lowered(self) -> ir::Type {
        match self {
            Self::Void | Self::Opaque => ir::Type::VOID,
            Self::Bool(lanes) => ir::Type::BOOL.with_lanes(lanes),
            Self::Number(number) => Ty::Number(number).lowered(),
            Self::SampledImage(..) => ir::Type::I64.with_lanes(2),
            Self::Sampler => ir::Type::I32,
            _ => ir::Type::I64,
        }
    }

    /// What is loaded, stored and passed to functions: a `Bool` goes as a byte.
    pub fn carried(self) -> (ir::Type, Stored) {
        match self {
            Self::Bool(_) => (self.lowered().with_scalar(Scalar::I32), Stored::U8),
            Self::Number(number) => (self.lowered(), number.element.stored()),
            _ => (self.lowered(), Stored::Whole),
        }
    }

    pub fn lanes(self) -> u8 {
        match self {
            Self::Bool(lanes) | Self::Number(Number { lanes, .. }) => lanes,
            _ => 1,
        }
    }

    pub fn with_lanes(self, lanes: u8) -> Self {
        match self {
            Self::Bool(_) => Self::Bool(lanes),
            Self::Number(number) => Self::Number(Number { lanes, ..number }),
            other => other,
        }
    }

    pub fn is_aggregate(self) -> bool {
        matches!(self, Self::Aggregate(_))
    }

    pub fn has_values(self) -> bool {
        !matches!(self, Self::Void | Self::Opaque)
    }

    pub fn integer(self) -> Result<Number> {
        match self {
            Self::Number(number) if number.element.is_unsigned() => Ok(number),
            other => Err(format!("expected an integer, found {other}")),
        }
    }

    pub fn float(self) -> Result<Number> {
        match self {
            Self::Number(number) if !number.element.is_unsigned() => Ok(number),
            other => Err(format!("expected a float, found {other}")),
        }
    }

    /// Fails unless a value of this type can stand for one of `wanted`.
    pub fn expect(self, wanted: Self) -> Result {
        let are_pointers_alike =
            matches!((self, wanted), (Self::Pointer(a, _), Self::Pointer(b, _)) if a == b);
        require!(self == wanted || are_pointers_alike, "expected {wanted}, found {self}");
        Ok(())
    }
}

impl std::fmt::Display for Type {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match *self {
            Self::Bool(1) => write!(out, "bool"),
            Self::Bool(lanes) => write!(out, "bool{lanes}"),
            Self::Number(number) => write!(out, "{}", Ty::Number(number)),
            Self::Pointer(space, _) => write!(out, "a pointer to {space:?} memory"),
            Self::Aggregate(id) => write!(out, "the type %{id}"),
            other => write!(out, "{other:?}"),
        }
    }
}

impl Types {
    pub fn get(&self, id: Id) -> Result<Type> {
        self.by_id.get(&id).copied().ok_or_else(|| format!("%{id} is not a type"))
    }

    /// Like `get`, for a type that values can have.
    pub fn of_values(&self, id: Id) -> Result<Type> {
        let ty = self.get(id)?;
        require!(ty.has_values(), "no value can have the type %{id}");
        Ok(ty)
    }

    pub fn signature(&self, id: Id) -> Result<Rc<Signature>> {
        self.signatures.get(&id).cloned().ok_or_else(|| format!("%{id} is not a function type"))
    }

    pub fn pointee(&self, pointer: Type) -> Result<(Space, Type)> {
        match pointer {
            Type::Pointer(space, id) if let Some(&to) = self.pointees.get(&id) => Ok((space, to)),
            Type::Pointer(_, id) => Err(format!("the pointer type %{id} is never defined")),
            other => Err(format!("expected a pointer, found {other}")),
        }
    }

    pub fn size(&self, ty: Type) -> u64 {
        match (ty, ty.carried()) {
            (Type::Aggregate(id), _) => self.aggregates[&id].size,
            _ if !ty.has_values() => 1,
            (_, (lowered, stored)) => {
                u64::from(stored.lane_bytes(lowered)) * u64::from(lowered.lanes.next_power_of_two())
            }
        }
    }

    pub fn align(&self, ty: Type) -> u32 {
        match ty {
            Type::Aggregate(id) => self.aggregates[&id].align,
            _ => self.size(ty) as u32,
        }
    }

    /// The number of members, elements or lanes of a composite; zero for any other type.
    pub fn count(&self, ty: Type) -> u64 {
        match ty {
            Type::Aggregate(id) => match &self.aggregates[&id].shape {
                Shape::Array(_, length) => *length,
                Shape::Struct(members) => members.len() as u64,
            },
            _ if ty.lanes() > 1 => ty.lanes().into(),
            _ => 0,
        }
    }

    /// The type of each element of an array or vector.
    pub fn element(&self, ty: Type) -> Option<Type> {
        match ty {
            Type::Aggregate(id) => match self.aggregates[&id].shape {
                Shape::Array(element, _) => Some(element),
                Shape::Struct(_) => None,
            },
            _ => (ty.lanes() > 1).then(|| ty.with_lanes(1)),
        }
    }

    /// The offset and type of a member, element or lane.
    pub fn part(&self, ty: Type, index: u64) -> Result<(u64, Type)> {
        require!(index < self.count(ty), "{ty} has no part {index}");
        if let Type::Aggregate(id) = ty
            && let Shape::Struct(members) = &self.aggregates[&id].shape
        {
            return Ok(members[index as usize]);
        }
        let element = self.element(ty).expect("it has parts, and is no struct");
        Ok((index * self.size(element), element))
    }

    fn depth(&self, ty: Type) -> u32 {
        if let Type::Aggregate(id) = ty { self.aggregates[&id].depth } else { 0 }
    }

    fn add_aggregate(&mut self, id: Id, aggregate: Aggregate) -> Result<Type> {
        require!(
            aggregate.size <= MAX_OBJECT_BYTES,
            "the type's size in bytes exceeds the limit of {MAX_OBJECT_BYTES}"
        );
        require!(
            aggregate.depth <= MAX_TYPE_DEPTH,
            "the type's depth exceeds the limit of {MAX_TYPE_DEPTH}"
        );
        self.aggregates.insert(id, aggregate);
        Ok(Type::Aggregate(id))
    }

    fn add_struct(&mut self, id: Id, members: &[Id], is_packed: bool) -> Result<Type> {
        let (mut placed, mut end, mut align, mut depth) = (Vec::new(), 0u64, 1, 0);
        for &member in members {
            let ty = self.of_values(member)?;
            let own_align = if is_packed { 1 } else { self.align(ty) };
            let offset = end.next_multiple_of(own_align.into());
            placed.push((offset, ty));
            (end, align) = (offset + self.size(ty), align.max(own_align));
            depth = depth.max(self.depth(ty) + 1);
        }
        self.has_packed |= is_packed;
        let size = end.next_multiple_of(align.into());
        self.add_aggregate(id, Aggregate { shape: Shape::Struct(placed), size, align, depth })
    }

    fn add_array(&mut self, id: Id, element: Type, length: u64) -> Result<Type> {
        let size = self.size(element).saturating_mul(length);
        let (align, depth) = (self.align(element), self.depth(element) + 1);
        let shape = Shape::Array(element, length);
        self.add_aggregate(id, Aggregate { shape, size, align, depth })
    }
}

pub fn space(operands: &mut Operands) -> Result<Space> {
    Ok(match operands.choice(StorageClass::from_u32)? {
        StorageClass::Function | StorageClass::Input => Space::Private,
        StorageClass::CrossWorkgroup => Space::Global,
        StorageClass::UniformConstant => Space::Constant,
        StorageClass::Workgroup => Space::Local,
        StorageClass::Generic => Space::Generic,
        other => return Err(format!("OpenCL has no storage class {other:?}")),
    })
}

fn access(operands: &mut Operands) -> Result<ImageAccess> {
    Ok(match operands.choice(AccessQualifier::from_u32)? {
        AccessQualifier::ReadOnly => ImageAccess::ReadOnly,
        AccessQualifier::WriteOnly => ImageAccess::WriteOnly,
        AccessQualifier::ReadWrite => ImageAccess::ReadWrite,
    })
}

fn image(mut operands: Operands) -> Result<Type> {
    let (_, dimension) = (operands.word()?, operands.choice(Dim::from_u32)?);
    let [depth, arrayed, multisampled, _, _] = operands.words()?;
    require!(depth != 1 && multisampled == 0, "depth and multisampled images are not supported");
    let kind = match (dimension, arrayed) {
        (Dim::Dim1D, 0) => ImageKind::D1,
        (Dim::Dim1D, 1) => ImageKind::D1Array,
        (Dim::DimBuffer, 0) => ImageKind::D1Buffer,
        (Dim::Dim2D, 0) => ImageKind::D2,
        (Dim::Dim2D, 1) => ImageKind::D2Array,
        (Dim::Dim3D, 0) => ImageKind::D3,
        _ => return Err("OpenCL has no such image".into()),
    };
    Ok(Type::Image(kind, access(&mut operands)?))
}

impl Context<'_> {
    /// Gives whether `op` declares a type.
    pub(super) fn declare_type(&mut self, op: Op, mut operands: Operands) -> Result<bool> {
        let id = operands.optional().unwrap_or(0);
        let ty = match op {
            Op::TypeVoid => Type::Void,
            Op::TypeBool => Type::BOOL,
            Op::TypeSampler => Type::Sampler,
            Op::TypeEvent => Type::Event,
            Op::TypeReserveId => Type::Reservation,
            Op::TypeOpaque => Type::Opaque,
            Op::TypePipe => Type::Pipe(access(&mut operands)?),
            Op::TypeImage => image(operands)?,
            Op::TypeInt | Op::TypeFloat => Type::scalar(match (op, operands.word()?) {
                (Op::TypeInt, bits @ (8 | 16 | 32 | 64)) => Element::integer(bits, true),
                (_, 16) => Element::Half,
                (_, 32) => Element::Float,
                (_, 64) => Element::Double,
                (_, bits) => return Err(format!("a width of {bits} bits is not supported")),
            }),
            Op::TypeVector => match (self.types.get(operands.word()?)?, operands.word()?) {
                (
                    lane @ (Type::BOOL | Type::Number(Number { lanes: 1, .. })),
                    lanes @ (2 | 3 | 4 | 8 | 16),
                ) => lane.with_lanes(lanes as u8),
                (lane, lanes) => return Err(format!("there is no vector of {lanes} of {lane}")),
            },
            Op::TypeSampledImage => match self.types.get(operands.word()?)? {
                Type::Image(kind, access) => Type::SampledImage(kind, access),
                other => return Err(format!("expected an image, found {other}")),
            },
            Op::TypeForwardPointer | Op::TypePointer => {
                let pointer = Type::Pointer(space(&mut operands)?, id);
                if op == Op::TypePointer {
                    let to = self.types.get(operands.word()?)?;
                    if self.types.pointees.insert(id, to).is_none() {
                        self.types.by_id.remove(&id);
                    }
                }
                pointer
            }
            Op::TypeArray | Op::TypeStruct => {
                require!(!self.types.by_id.contains_key(&id), "%{id} is defined twice");
                if op == Op::TypeArray {
                    let element = self.types.of_values(operands.word()?)?;
                    let length = self.integer_constant(operands.word()?)?;
                    self.types.add_array(id, element, length)?
                } else {
                    let is_packed = self.decorations.of(id).is(Flag::Packed);
                    self.types.add_struct(id, operands.rest(), is_packed)?
                }
            }
            Op::TypeFunction => {
                let result = self.types.get(operands.word()?)?;
                let params = operands.rest().iter().map(|&param| self.types.of_values(param));
                let signature = Signature { result, params: params.collect::<Result<_>>()? };
                self.types.signatures.insert(id, Rc::new(signature));
                return Ok(true);
            }
            _ => return Ok(false),
        };
        require!(self.types.by_id.insert(id, ty).is_none(), "%{id} is defined twice");
        Ok(true)
    }
}
