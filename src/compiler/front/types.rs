//! The types of OpenCL C, and their layout. Derived types are interned, so `==` compares types.

use super::names::{Name, Names};
use super::predeclared::IMAGES;
use crate::compiler::builtins::{Element, Number};
use crate::compiler::ir::{self, Space, Stored};
use crate::compiler::program::{ImageAccess, ImageKind};
use cranelift_entity::{PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct PointerId(u32);
entity_impl!(PointerId, "pointer");

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ArrayId(u32);
entity_impl!(ArrayId, "array");

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct RecordId(u32);
entity_impl!(RecordId, "record");

/// An enumeration is the integer type that holds it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Type {
    Void,
    Bool,
    Number(Number),
    Pointer(PointerId),
    Array(ArrayId),
    /// A struct or union.
    Record(RecordId),
    Image(ImageKind, ImageAccess),
    Sampler,
    Event,
    Atomic(Element),
    /// With the type of a pointer to its packets.
    Pipe(PointerId, ImageAccess),
    /// `reserve_id_t`.
    Reservation,
}

/// An array's qualifiers are those of its elements.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Qualifiers {
    pub is_const: bool,
    pub is_volatile: bool,
    pub is_restrict: bool,
    pub space: Option<Space>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Qualified {
    pub ty: Type,
    pub quals: Qualifiers,
    /// An alignment other than the type's own, from an attribute or a packed struct; or 0.
    pub align: u32,
}

#[derive(Clone, Copy)]
pub struct Array {
    pub element: Type,
    pub length: Option<u64>,
    layout: Layout,
    depth: u32,
}

#[derive(Clone, Copy)]
pub struct Layout {
    pub size: u64,
    pub align: u32,
}

#[derive(Clone, Copy)]
pub struct Member {
    /// A struct or union without one lends its members to the record around it.
    pub name: Option<Name>,
    pub ty: Qualified,
    pub offset: u64,
}

pub struct Record {
    pub tag: Option<Name>,
    pub is_union: bool,
    pub members: Vec<Member>,
    /// Known once it is defined.
    pub layout: Option<Layout>,
    pub depth: u32,
}

#[derive(Default)]
pub struct Types {
    /// What each points to, and its depth.
    pointers: PrimaryMap<PointerId, (Qualified, u32)>,
    pointer_ids: FxHashMap<Qualified, PointerId>,
    arrays: PrimaryMap<ArrayId, Array>,
    array_ids: FxHashMap<(Type, Option<u64>), ArrayId>,
    pub records: PrimaryMap<RecordId, Record>,
    /// The index of the member that has a name, or that lends it.
    pub member_indices: FxHashMap<(RecordId, Name), usize>,
}

impl Type {
    pub const CHAR: Self = Self::scalar(Element::Char);
    pub const INT: Self = Self::scalar(Element::Int);
    pub const UINT: Self = Self::scalar(Element::UInt);
    pub const LONG: Self = Self::scalar(Element::Long);
    pub const ULONG: Self = Self::scalar(Element::ULong);
    pub const FLOAT: Self = Self::scalar(Element::Float);
    pub const DOUBLE: Self = Self::scalar(Element::Double);

    pub const fn scalar(element: Element) -> Self {
        Self::vector(element, 1)
    }

    pub const fn vector(element: Element, lanes: u8) -> Self {
        Self::Number(Number { element, lanes })
    }

    pub fn element(self) -> Option<Element> {
        match self {
            Self::Number(number) => Some(number.element),
            _ => None,
        }
    }

    pub fn lanes(self) -> u8 {
        match self {
            Self::Number(number) => number.lanes,
            _ => 1,
        }
    }

    /// The type of one lane.
    pub fn lane(self) -> Self {
        self.element().map_or(self, Self::scalar)
    }

    pub fn is_vector(self) -> bool {
        self.lanes() > 1
    }

    /// Has floating lanes.
    pub fn is_float(self) -> bool {
        self.element().is_some_and(Element::is_float)
    }

    pub fn is_half(self) -> bool {
        self.element() == Some(Element::Half)
    }

    /// A handle that the host makes, and that only parameters or samplers' variables can hold.
    pub fn is_opaque(self) -> bool {
        matches!(self, Self::Image(..) | Self::Sampler | Self::Pipe(..))
    }

    /// A `bool`, or a scalar or vector of numbers.
    pub fn is_numeric(self) -> bool {
        matches!(self, Self::Bool | Self::Number(_))
    }

    /// A `bool` or a scalar number.
    pub fn is_arithmetic(self) -> bool {
        self.is_numeric() && !self.is_vector()
    }

    /// A `bool` or a scalar integer.
    pub fn is_integer(self) -> bool {
        self.is_arithmetic() && !self.is_float()
    }

    pub fn is_signed(self) -> bool {
        self.element().is_some_and(|element| !element.is_unsigned())
    }

    pub fn is_pointer(self) -> bool {
        matches!(self, Self::Pointer(_))
    }

    /// Can be tested for zero.
    pub fn is_scalar(self) -> bool {
        self.is_arithmetic() || self.is_pointer()
    }

    /// Its values are handled by their address.
    pub fn is_aggregate(self) -> bool {
        matches!(self, Self::Array(_) | Self::Record(_))
    }

    pub fn lowered(self) -> ir::Type {
        match self {
            Self::Void => ir::Type::VOID,
            Self::Bool | Self::Sampler => ir::Type::I32,
            Self::Number(Number { element, lanes }) => ir::Type::new(element.scalar(), lanes),
            Self::Atomic(element) => ir::Type::new(element.scalar(), 1),
            _ => ir::Type::POINTER,
        }
    }

    pub fn stored(self) -> Stored {
        match self {
            Self::Bool => Stored::U8,
            Self::Number(number) => number.element.stored(),
            _ => Stored::Whole,
        }
    }

    pub fn lane_bytes(self) -> u32 {
        self.stored().lane_bytes(self.lowered())
    }

    /// The number that the bits of an integer of this type stand for.
    pub fn integer(self, bits: u64) -> i128 {
        if self.is_signed() { self.lowered().scalar.signed(bits).into() } else { bits.into() }
    }
}

impl From<Type> for Qualified {
    fn from(ty: Type) -> Self {
        Self { ty, quals: Qualifiers::default(), align: 0 }
    }
}

impl Qualified {
    pub fn space(self) -> Space {
        self.quals.space.unwrap_or(Space::Private)
    }

    pub fn in_space(self, space: Space) -> Self {
        Self { quals: Qualifiers { space: Some(space), ..self.quals }, ..self }
    }

    pub fn is_read_only(self) -> bool {
        self.quals.is_const || self.quals.space == Some(Space::Constant)
    }
}

impl Types {
    pub fn pointer(&mut self, to: Qualified) -> Type {
        let to = to.in_space(to.space());
        let depth = self.depth(to.ty) + 1;
        Type::Pointer(
            *self.pointer_ids.entry(to).or_insert_with(|| self.pointers.push((to, depth))),
        )
    }

    pub fn pipe_of(&mut self, packet: Type) -> Type {
        let Type::Pointer(id) = self.pointer(packet.into()) else {
            unreachable!("it is a pointer")
        };
        Type::Pipe(id, ImageAccess::ReadOnly)
    }

    pub fn packet(&self, ty: Type) -> Option<Type> {
        match ty {
            Type::Pipe(id, _) => Some(self.pointers[id].0.ty),
            _ => None,
        }
    }

    pub fn pointee(&self, ty: Type) -> Option<Qualified> {
        match ty {
            Type::Pointer(id) => Some(self.pointers[id].0),
            _ => None,
        }
    }

    /// An array of a complete type. Its size saturates.
    pub fn array_of(&mut self, element: Type, length: Option<u64>) -> Type {
        let size = self.size(element).saturating_mul(length.unwrap_or(0));
        let layout = Layout { size, align: self.align(element.into()) };
        let array = Array { element, length, layout, depth: self.depth(element) + 1 };
        Type::Array(
            *self.array_ids.entry((element, length)).or_insert_with(|| self.arrays.push(array)),
        )
    }

    pub fn array(&self, ty: Type) -> Option<Array> {
        match ty {
            Type::Array(id) => Some(self.arrays[id]),
            _ => None,
        }
    }

    /// The type with any array dimensions taken off.
    pub fn innermost(&self, mut ty: Type) -> Type {
        while let Some(array) = self.array(ty) {
            ty = array.element;
        }
        ty
    }

    /// How many types lie inside each other in this one.
    pub fn depth(&self, ty: Type) -> u32 {
        match ty {
            Type::Pointer(id) => self.pointers[id].1,
            Type::Array(id) => self.arrays[id].depth,
            Type::Record(id) => self.records[id].depth,
            _ => 0,
        }
    }

    pub fn is_complete(&self, ty: Type) -> bool {
        match ty {
            Type::Void => false,
            Type::Array(id) => self.arrays[id].length.is_some(),
            Type::Record(id) => self.records[id].layout.is_some(),
            _ => true,
        }
    }

    /// `void` takes one byte, for arithmetic on pointers to it.
    fn layout(&self, ty: Type) -> Layout {
        match ty {
            Type::Void => Layout { size: 1, align: 1 },
            Type::Array(id) => self.arrays[id].layout,
            Type::Record(id) => self.records[id].layout.unwrap_or(Layout { size: 0, align: 1 }),
            _ => {
                let align = ty.lane_bytes() * u32::from(ty.lanes()).next_power_of_two();
                Layout { size: align.into(), align }
            }
        }
    }

    pub fn size(&self, ty: Type) -> u64 {
        self.layout(ty).size
    }

    pub fn align(&self, ty: Qualified) -> u32 {
        if ty.align == 0 { self.layout(ty.ty).align } else { ty.align }
    }

    /// The type of a part of `whole` that lies at `offset`, or at multiples of it.
    pub fn part(&self, whole: Qualified, part: Qualified, offset: u64) -> Qualified {
        let known = 1 << (u64::from(self.align(whole)) | offset).trailing_zeros();
        let quals = Qualifiers {
            is_const: whole.quals.is_const || part.quals.is_const,
            is_volatile: whole.quals.is_volatile || part.quals.is_volatile,
            is_restrict: false,
            space: whole.quals.space,
        };
        Qualified {
            ty: part.ty,
            quals,
            align: if known < self.align(part.ty.into()) { known } else { 0 },
        }
    }

    /// For a message, or the name of an overload.
    pub fn show(&self, ty: Type, names: &Names) -> String {
        match ty {
            Type::Void => "void".into(),
            Type::Bool => "bool".into(),
            Type::Number(Number { element, lanes: 1 }) => element.name().into(),
            Type::Number(Number { element, lanes }) => format!("{}{lanes}", element.name()),
            Type::Pointer(id) => {
                let to = self.pointers[id].0;
                let constness = if to.quals.is_const { "const " } else { "" };
                let volatility = if to.quals.is_volatile { "volatile " } else { "" };
                format!(
                    "{} {constness}{volatility}{} *",
                    space_name(to.space()),
                    self.show(to.ty, names)
                )
            }
            Type::Array(id) => {
                let Array { element, length, .. } = self.arrays[id];
                let mut text = self.show(element, names);
                let dimension = length.map_or("[]".into(), |length| format!("[{length}]"));
                text.insert_str(text.find('[').unwrap_or(text.len()), &dimension);
                text
            }
            Type::Record(id) => {
                let Record { tag, is_union, .. } = self.records[id];
                let tag = tag.map_or("(unnamed)".into(), |tag| names.text(tag));
                format!("{} {tag}", if is_union { "union" } else { "struct" })
            }
            Type::Image(kind, access) => {
                let name = IMAGES.iter().find(|(_, named)| *named == kind).map_or("", |it| it.0);
                format!("{} {name}", access_name(access))
            }
            Type::Pipe(id, access) => {
                format!("{} pipe {}", access_name(access), self.show(self.pointers[id].0.ty, names))
            }
            Type::Reservation => "reserve_id_t".into(),
            Type::Sampler => "sampler_t".into(),
            Type::Event => "event_t".into(),
            Type::Atomic(element) => format!("atomic_{}", element.name()),
        }
    }
}

fn access_name(access: ImageAccess) -> &'static str {
    match access {
        ImageAccess::ReadOnly => "read_only",
        ImageAccess::WriteOnly => "write_only",
        ImageAccess::ReadWrite => "read_write",
    }
}

pub fn space_name(space: Space) -> &'static str {
    match space {
        Space::Private => "private",
        Space::Global => "global",
        Space::Constant => "constant",
        Space::Local => "local",
        Space::Generic => "generic",
    }
}
