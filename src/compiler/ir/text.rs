//! The text form, for dumps and tests.

use super::{Access, Cfg, Edge, Exit, Function, Op, Scalar, Stored, Type, Value, eval};
use std::fmt::{self, Debug, Display, Formatter};

fn lower(name: impl Debug) -> String {
    format!("{name:?}").to_lowercase()
}

impl Display for Type {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        match self.lanes {
            0 => write!(out, "void"),
            1 => write!(out, "{}", lower(self.scalar)),
            lanes => write!(out, "{}x{lanes}", lower(self.scalar)),
        }
    }
}

impl Display for Access {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        write!(out, "{}", lower(self.space))?;
        let marks = [
            (self.stored != Stored::Whole, lower(self.stored)),
            (self.volatile, "volatile".into()),
            (self.packed, "packed".into()),
            (self.streaming, "streaming".into()),
        ];
        marks.iter().filter(|mark| mark.0).try_for_each(|mark| write!(out, ".{}", mark.1))
    }
}

impl Function {
    fn operand_text(&self, value: Value) -> String {
        match (self[value].op, self[value].ty.scalar) {
            (Op::Undef, _) => "undef".into(),
            (Op::Const(bits), Scalar::Bool) => (bits != 0).to_string(),
            (Op::Const(bits), scalar) if scalar.is_float() => {
                format!("{:?}", eval::float(scalar, bits))
            }
            (Op::Const(bits), scalar) => scalar.signed(bits).to_string(),
            _ => value.to_string(),
        }
    }

    fn list_text(&self, values: &[Value]) -> String {
        values.iter().map(|&value| self.operand_text(value)).collect::<Vec<_>>().join(", ")
    }

    fn edge_text(&self, edge: &Edge) -> String {
        format!("{}({})", edge.to, self.list_text(&edge.args))
    }

    fn op_text(&self, value: Value) -> String {
        match self[value].op {
            Op::Unary(op) => lower(op),
            Op::Binary(op) => lower(op),
            Op::Compare(op) => lower(op),
            Op::Cast(op) => lower(op),
            Op::Service(op) => lower(op),
            Op::Shuffle(picks) => format!("shuffle{:?}", &picks[..self[value].ty.lanes.into()]),
            Op::Address(name) => format!("address @{}", self.symbols[name]),
            Op::Call(name) => format!("call @{}", self.symbols[name]),
            Op::Load(access) => format!("load.{access}"),
            Op::Store(access) => format!("store.{access}"),
            Op::Gather(access, scale) => format!("gather.{access}*{scale}"),
            other => lower(other),
        }
    }
}

impl Display for Function {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        writeln!(out, "function @{} -> {} {{", self.name, self.result)?;
        for (slot, data) in &self.slots {
            writeln!(out, "    {slot}: {} bytes, aligned to {}", data.size, data.align)?;
        }
        for block in Cfg::new(self).order {
            let data = &self[block];
            let params: Vec<_> =
                data.params.iter().map(|&param| format!("{param}: {}", self[param].ty)).collect();
            writeln!(
                out,
                "{block}({}):{}",
                params.join(", "),
                if data.cold { " cold" } else { "" }
            )?;
            for &value in &data.insts {
                let result = match self[value].ty {
                    Type::VOID => String::new(),
                    ty => format!("{value}: {ty} = "),
                };
                let text = format!("{} {}", self.op_text(value), self.list_text(&self[value].args));
                writeln!(out, "    {result}{}", text.trim_end())?;
            }
            match &data.exit {
                Exit::Open => writeln!(out, "    open"),
                Exit::Jump(edge) => writeln!(out, "    jump {}", self.edge_text(edge)),
                Exit::Branch(condition, [then, otherwise]) => writeln!(
                    out,
                    "    branch {}, {}, {}",
                    self.operand_text(*condition),
                    self.edge_text(then),
                    self.edge_text(otherwise)
                ),
                Exit::Return(None) => writeln!(out, "    return"),
                Exit::Return(Some(value)) => {
                    writeln!(out, "    return {}", self.operand_text(*value))
                }
            }?;
        }
        writeln!(out, "}}")
    }
}
