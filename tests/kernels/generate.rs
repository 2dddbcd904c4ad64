//! Makes random kernels that are valid and free of races, with a range and inputs for each.
//!
//! Work-items read anywhere in the inputs, write only their own outputs, share local memory only
//! between barriers, and use only atomics whose order does not matter. A quarter of the kernels use
//! sub-group and work-group collectives.

use crate::compare::{Case, Input};
use sandhill::runtime::launch::NdRange;
use std::fmt::Write;

const MATRIX_WORDS: u64 = 7000;
const OUTPUTS: u64 = 8;
const INTEGERS: [&str; 10] =
    ["int", "int", "uint", "uint", "int", "long", "ulong", "char", "uchar", "short"];

#[derive(Clone, Copy, PartialEq)]
struct Type {
    element: &'static str,
    lanes: u64,
}

const INT: Type = Type { element: "int", lanes: 1 };

impl Type {
    fn is_float(self) -> bool {
        matches!(self.element, "float" | "double")
    }

    fn scalar(self) -> Self {
        Self { lanes: 1, ..self }
    }
}

impl std::fmt::Display for Type {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{}", self.element)?;
        if self.lanes > 1 { write!(out, "{}", self.lanes) } else { Ok(()) }
    }
}

struct Generator {
    state: u64,
    variables: Vec<Type>,
    /// The loop counters in scope.
    counters: Vec<String>,
    labels: u64,
    uses_groups: bool,
    uses_barriers: bool,
    /// Then no loop is left early, since which work-items meet on the way out is unspecified.
    uses_collectives: bool,
    /// A work-item's outputs lie together, rather than beside those of its neighbours.
    outputs_together: bool,
    input_words: u64,
}

/// Where a statement stands.
#[derive(Clone, Copy)]
struct Context {
    depth: u32,
    /// Every work-item of the group gets here together.
    is_uniform: bool,
    may_break: bool,
}

impl Generator {
    fn below(&mut self, limit: u64) -> u64 {
        self.state = self.state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.state ^ self.state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        (mixed ^ mixed >> 31) % limit
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u64) as usize].clone()
    }

    fn any_type(&mut self) -> Type {
        let element = if self.below(3) == 0 {
            self.pick(&["float", "float", "double"])
        } else {
            self.pick(&INTEGERS)
        };
        Type {
            element,
            lanes: if self.below(7) == 0 { self.pick(&[2, 2, 3, 3, 4, 4, 4, 4, 8, 16]) } else { 1 },
        }
    }

    fn small(&mut self) -> String {
        self.pick(&[0, 1, 1, 2, 3, 4, 5, 7, 8, 15, 16, 17, 31, 32, 64, 100]).to_string()
    }

    fn uniform(&mut self) -> String {
        match self.below(6) {
            0 | 1 => self.pick(&["p", "q", "width"]).into(),
            2 if self.uses_groups => "(int)get_group_id(0)".into(),
            3 => format!("(int)(in[{}] & 7)", self.below(8)),
            _ => self.small(),
        }
    }

    /// An expression of the kind that addresses are made of.
    fn index(&mut self, depth: u32) -> String {
        if depth == 0 {
            return match self.below(8) {
                0 if !self.counters.is_empty() => self.pick(&self.counters.clone()),
                1 | 2 if self.uses_groups => self.pick(&["lx", "lx", "ly", "lid"]).into(),
                3 => self.pick(&["y", "get_global_id(0)", "(uint)x", "(uint)id"]).into(),
                _ => self.pick(&["x", "id"]).into(),
            };
        }
        let (inner, uniform) = (self.index(depth - 1), self.uniform());
        match self.below(16) {
            0..=2 => format!("({inner} + {uniform})"),
            3 => format!("({inner} - {uniform})"),
            4 => format!("({uniform} - {inner})"),
            5 => format!("({inner} * {})", self.pick(&["2", "3", "4", "width"])),
            6 => format!("({inner} + {})", self.index(0)),
            7 => format!("({inner} {} {uniform})", self.pick(&["/", "%", "&", ">>", "^", "|"])),
            8 => format!("{}((int){inner}, {uniform})", self.pick(&["min", "max"])),
            9 => format!(
                "({} ? {inner} : {})",
                self.bounds_test(),
                self.pick(&[uniform, "x".into()])
            ),
            10 => format!("({inner} + {})", self.pick(&["0x7ffffff0", "0xfffffff8u", "-3"])),
            11 => format!("(int){}", self.leaf(INT)),
            12 => format!("(({inner} >> 2) * {} + ({inner} & 3))", self.small()),
            13 => format!("({inner} < 0 ? -{inner} : {inner})"),
            _ => inner,
        }
    }

    fn bounds_test(&mut self) -> String {
        let depth = self.below(2) as u32;
        format!(
            "{} {} {}",
            self.index(depth),
            self.pick(&["<", "<", ">", "<=", ">=", "==", "!="]),
            self.uniform()
        )
    }

    /// Reads an input at a random index, kept in bounds in one of the ways that kernels do it.
    fn load(&mut self, ty: Type) -> String {
        let depth = self.below(3) as u32;
        let index = self.index(depth);
        let (element, bytes) =
            self.pick(&[("uint", 4), ("uint", 4), ("uchar", 1), ("short", 2), ("long", 8)]);
        let from = Type {
            element,
            lanes: if ty.lanes == 1 && self.below(4) == 0 {
                self.pick(&[2, 3, 4])
            } else {
                ty.lanes
            },
        };
        let count = self.input_words * 4 / bytes / from.lanes;
        let read = |at: String| match from.lanes {
            1 => format!("((global const {element} *)in)[{at}]"),
            lanes => format!("vload{lanes}({at}, (global const {element} *)in)"),
        };
        let value = match self.below(5) {
            0 => read(format!("clamp((int){index}, 0, {})", count - 1)),
            1 => read(format!("(uint){index} % {count}u")),
            2 => read(format!("{index} & {}", (1 << count.ilog2()) - 1)),
            3 => format!(
                "((uint){index} < {count}u ? {} : ({from})3)",
                read(format!("(uint){index}"))
            ),
            _ => format!(
                "((int){index} >= 0 && (int){index} < {count} ? {} : ({from})1)",
                read(format!("(int){index}"))
            ),
        };
        if from.lanes == ty.lanes {
            format!("convert_{ty}({value})")
        } else {
            format!("({ty})sum_{from}({value})")
        }
    }

    fn leaf(&mut self, ty: Type) -> String {
        let at = self.below(self.variables.len() as u64) as usize;
        let at = (at..self.variables.len()).find(|&at| self.variables[at] == ty).unwrap_or(at);
        let from = self.variables[at];
        let mut lane = || format!("{:x}", self.below(from.lanes));
        match (from.lanes, ty.lanes) {
            (have, want) if have == want => format!("convert_{ty}(v{at})"),
            (1, _) => format!("({ty})(convert_{}(v{at}))", ty.element),
            _ => format!(
                "convert_{ty}(v{at}.s{})",
                (0..ty.lanes).map(|_| lane()).collect::<String>()
            ),
        }
    }

    fn constant(&mut self, ty: Type) -> String {
        let text = match self.below(3) {
            _ if ty.is_float() => {
                self.pick(&["0.5", "-1.0", "3.25", "0.0", "1e-3", "2.0", "1e9"]).into()
            }
            0 => self
                .pick(&[
                    "-1",
                    "255",
                    "0x80000000u",
                    "0x7fffffff",
                    "2654435761u",
                    "-7",
                    "0x123456789abcdefL",
                    "1000",
                ])
                .into(),
            _ => self.small(),
        };
        format!("({ty})(({}){text})", ty.element)
    }

    fn expression(&mut self, ty: Type, depth: u32) -> String {
        if depth == 0 {
            return match self.below(10) {
                0 | 1 => self.constant(ty),
                2 | 3 => self.load(ty),
                4 => format!("({ty})(({}){})", ty.element, self.index(1)),
                5 => format!("({ty})(({}){})", ty.element, self.own_element()),
                _ => self.leaf(ty),
            };
        }
        let shallower = self.below(depth.into()) as u32;
        let (a, b) = (self.expression(ty, depth - 1), self.expression(ty, shallower));
        let text = match (self.below(10), ty.is_float()) {
            (0, _) => format!("{} ? {a} : {b}", self.condition(depth - 1)),
            (1, _) => {
                let other = Type { lanes: ty.lanes, ..self.any_type() };
                format!("convert_{ty}({})", self.expression(other, depth - 1))
            }
            (2, _) if ty.lanes > 1 => {
                format!("select({a}, {b}, {a} {} {b})", self.pick(&["<", "==", ">="]))
            }
            (2, true) => format!("{a} * {b} + {}", self.leaf(ty)),
            (3, true) => format!("{}({a})", self.pick(&["fabs", "sqrt", "floor", "rint", "-"])),
            (_, true) => format!("{a} {} {b}", self.pick(&["+", "-", "*", "*", "/"])),
            (3, _) => format!("{}({a})", self.pick(&["~", "-", "clz", "popcount"])),
            (4, _) => format!("{}({a}, {b})", self.pick(&["min", "max", "rotate", "mul_hi"])),
            (5, _) if ty.lanes == 1 => format!("helper({a}, {b})"),
            _ => format!(
                "{a} {} {b}",
                self.pick(&["+", "+", "-", "*", "^", "&", "|", "<<", ">>", "/", "%"])
            ),
        };
        format!("({ty})({text})")
    }

    fn condition(&mut self, depth: u32) -> String {
        match self.below(7) {
            0 if depth > 0 => format!(
                "({} {} {})",
                self.condition(depth - 1),
                self.pick(&["&&", "||"]),
                self.condition(0)
            ),
            1 => self.uniform_test(),
            2 | 3 => format!("({})", self.bounds_test()),
            4 => format!("({} & {})", self.expression(INT, depth), self.pick(&[1, 3, 8])),
            _ => {
                let ty = self.any_type().scalar();
                format!(
                    "({} {} {})",
                    self.expression(ty, depth),
                    self.pick(&["<", ">", "<=", "!="]),
                    self.expression(ty, 0)
                )
            }
        }
    }

    fn uniform_test(&mut self) -> String {
        format!("({} {} {})", self.uniform(), self.pick(&["<", "!=", "&"]), self.uniform())
    }

    fn own_element(&mut self) -> String {
        let index = if self.below(2) == 0 { self.index(0) } else { self.leaf(INT) };
        format!("own[(uint){index} % 6]")
    }

    fn output(&mut self, slot: u64) -> String {
        if self.outputs_together {
            format!("out[id * {OUTPUTS} + {slot}]")
        } else {
            format!("out[{slot} * total + id]")
        }
    }

    fn block(&mut self, context: Context) -> String {
        let inner = Context { depth: context.depth.saturating_sub(1), ..context };
        let count = 1 + self.below(3);
        format!("{{\n{}}}", (0..count).map(|_| self.statement(inner) + "\n").collect::<String>())
    }

    fn counted_loop(&mut self, context: Context) -> String {
        let counter = format!("i{}", self.counters.len());
        let is_uniform = self.below(2) == 0;
        let (start, end, step) = match self.below(3) {
            _ if is_uniform => {
                ("0".into(), format!("({} & 7)", self.uniform()), self.pick(&["1", "1", "2"]))
            }
            0 if self.uses_groups && self.below(2) == 0 => {
                let start = self.uniform();
                (format!("{start} + lid"), format!("{start} + size * 3 + (q & 7)"), "size")
            }
            0 => ("id".into(), format!("total * 3 + {}", self.small()), "total"),
            1 if self.uses_groups => ("lid".into(), "size * 2 + (p & 15)".into(), "size"),
            _ => (
                format!("({} & 1)", self.leaf(INT)),
                format!("({} & 7)", self.expression(INT, 0)),
                "1",
            ),
        };
        self.counters.push(counter.clone());
        let is_uniform = is_uniform && context.is_uniform;
        let may_break = !is_uniform || self.below(2) == 0;
        let body = self.block(Context { is_uniform: !may_break, may_break, ..context });
        self.counters.pop();
        format!(
            "for (int {counter} = {start}, end = {end}; {counter} < end; {counter} += {step}) {body}"
        )
    }

    /// A loop down a column, or along a row, of a matrix in the input.
    fn matrix_walk(&mut self, at: u64, context: Context) -> String {
        let (rows, element) =
            (self.pick(&["9", "16", "21", "(q & 15)"]), self.variables[at as usize].element);
        let read = self.pick(&[
            "in[j * 256 + x]",
            "in[x * 21 + j]",
            "((global const uchar *)in)[x * 32 + j]",
            "in[j * 256 + x] * in[y * 21 + j]",
        ]);
        let more = if self.below(3) == 0 {
            self.block(Context { depth: 0, is_uniform: false, may_break: false })
        } else {
            String::new()
        };
        let guard = if context.is_uniform && self.below(2) == 0 {
            format!("if ({})", self.bounds_test())
        } else {
            String::new()
        };
        format!(
            "{guard} for (int j = 0; j < {rows}; j++) {{ v{at} = v{at} * ({element})3 + ({element})({read}); {more} }}"
        )
    }

    fn exchange(&mut self) -> String {
        let barrier = "barrier(CLK_LOCAL_MEM_FENCE);";
        let (shown, at) = (self.expression(INT, 1), self.below(self.variables.len() as u64));
        let between = match self.below(5) {
            3 => format!(
                "shared[256 + 2 * lid] = x; shared[257 + 2 * (lid ^ 1)] = y; {barrier} shared[lid] += shared[256 + (lid & ~1) * 2]; {barrier}"
            ),
            0 => format!("if (lid < size / 2) shared[lid] += shared[size - 1 - lid]; {barrier}"),
            1 => format!("atomic_add(&shared[(uint){} % size], x); {barrier}", self.index(1)),
            _ => String::new(),
        };
        let reader = self.pick(&["", "", "if (lx == 0)", "if (lx < q)"]);
        let (element, index) = (self.variables[at as usize].element, self.index(1));
        format!(
            "shared[lid] = {shown}; {barrier} {between} {reader} v{at} += ({element})shared[(uint){index} % size]; {barrier}"
        )
    }

    fn collective(&mut self, at: u64, context: Context) -> String {
        let ty = self.any_type().scalar();
        let (x, place) = (self.expression(ty, 1), self.pick(&[0, 1]));
        let place = if place == 0 { self.uniform() } else { self.index(1) };
        let op = self.pick(&["add", "add", "min", "max", "mul"]);
        let form = self.pick(&["reduce", "scan_inclusive", "scan_exclusive"]);
        let is_word = !ty.element.ends_with("char") && ty.element != "short";
        let call = match self.below(9) {
            0..=2 if self.uses_barriers && context.is_uniform && is_word => {
                format!("work_group_{form}_{op}({x})")
            }
            3 if self.uses_barriers && context.is_uniform && is_word => {
                format!("work_group_broadcast({x}, (uint){} % size)", self.uniform())
            }
            0 | 3 => format!("sub_group_non_uniform_{form}_{op}({x})"),
            1 => format!("sub_group_clustered_reduce_{op}({x}, {})", self.pick(&[1, 2, 4, 8])),
            2 => format!("sub_group_ballot({}).x", self.condition(0)),
            4 => format!("sub_group_broadcast_first({x}) + sub_group_elect()"),
            5 => format!("(sub_group_non_uniform_any({}) ? {x} : 1)", self.condition(0)),
            _ => {
                let name = self.pick(&["shuffle", "shuffle_xor", "shuffle_up", "shuffle_down"]);
                format!("sub_group_{name}({x}, (uint){place})")
            }
        };
        format!("v{at} += ({})({call});", self.variables[at as usize].element)
    }

    fn statement(&mut self, context: Context) -> String {
        let divergent = Context { is_uniform: false, ..context };
        let at = self.below(self.variables.len() as u64);
        let ty = self.variables[at as usize];
        match self.below(if context.depth == 0 { 11 } else { 22 }) {
            0 | 1 | 21 if self.uses_barriers && context.is_uniform => self.exchange(),
            0 | 10 | 19 | 20 if self.uses_collectives => self.collective(at, context),
            2 => format!("{} = {};", self.own_element(), self.expression(INT, 1)),
            3 => {
                let slot = self.below(OUTPUTS);
                format!(
                    "{} {} {};",
                    self.output(slot),
                    self.pick(&["=", "+=", "^="]),
                    self.expression(INT, 1)
                )
            }
            4 => match self.below(4) {
                3 => format!(
                    "vstore3({}, 2 * total + id, bytes + 2 * total); vstore3({}, id, out + {OUTPUTS} * total);",
                    self.expression(Type { element: "uchar", lanes: 3 }, 1),
                    self.expression(Type { element: "int", lanes: 3 }, 0)
                ),
                0 => format!("bytes[id] = {};", self.expression(INT, 1)),
                1 => format!(
                    "vstore4({}, total + id, bytes);",
                    self.expression(Type { element: "uchar", lanes: 4 }, 1)
                ),
                _ => format!("bytes[2 * total - 1 - id] += {};", self.expression(INT, 0)),
            },
            5 => {
                let (kind, name) =
                    self.pick(&[(0, "add"), (0, "sub"), (1, "xor"), (2, "max"), (3, "min")]);
                let place = if self.below(2) == 0 { self.uniform() } else { self.index(0) };
                format!(
                    "atomic_{name}(&counts[{kind} * 4 + ({place} & 3)], {});",
                    self.expression(INT, 0)
                )
            }
            6 if context.may_break => {
                let jumps = &["break", "continue"][self.uses_collectives.into()..];
                format!("if {} {};", self.condition(1), self.pick(jumps))
            }
            7 if !self.uses_barriers
                && (!self.uses_collectives || self.counters.is_empty())
                && self.below(3) == 0 =>
            {
                format!("if {} {};", self.condition(0), self.pick(&["return", "goto done"]))
            }
            8 if ty.lanes > 1 => {
                format!("v{at}.s{:x} = {};", self.below(ty.lanes), self.expression(ty.scalar(), 1))
            }
            9 if self.input_words >= MATRIX_WORDS => self.matrix_walk(at, context),
            11 | 12 => format!("if {} {}", self.condition(1), self.block(divergent)),
            13 => format!(
                "if {} {} else {}",
                self.condition(1),
                self.block(divergent),
                self.block(divergent)
            ),
            14 => format!(
                "if {} {} else {}",
                self.uniform_test(),
                self.block(context),
                self.block(context)
            ),
            15..=17 => self.counted_loop(context),
            18 => {
                let (inner, mut text) = (
                    Context { may_break: false, ..divergent },
                    format!("switch ({} & 3) {{", self.leaf(INT)),
                );
                for label in ["case 0", "default", "case 2"] {
                    write!(text, "{label}: {} {}", self.block(inner), self.pick(&["break;", ""]))
                        .unwrap();
                }
                text + "}"
            }
            19 => {
                // A loop with two ways in.
                self.labels += 1;
                let (label, test, inner) =
                    (self.labels, self.condition(0), Context { may_break: false, ..divergent });
                let (first, second) = (self.block(inner), self.block(inner));
                format!(
                    "{{ int n = 0; if {test} goto l{label}; for (; n < 2 + (x & 1); n++) {{ {first} l{label}: {second} }} }}"
                )
            }
            _ => format!("v{at} {} {};", self.pick(&["=", "+="]), self.expression(ty, 2)),
        }
    }

    fn range(&mut self) -> NdRange {
        let dimensions = self.pick(&[1, 1, 2, 2, 3]);
        let mut range = NdRange { dimensions, offset: [0; 3], global: [1; 3], local: None };
        let mut local = [1; 3];
        let is_ragged = self.below(6) == 0;
        for (d, local) in local.iter_mut().enumerate().take(dimensions.into()) {
            *local = match (d, dimensions) {
                (0, 1) => self.pick(&[1, 3, 7, 8, 16, 24, 32, 33, 64]),
                (0, _) => self.pick(&[1, 2, 4, 5, 8, 16]),
                (1, 2) => self.pick(&[1, 2, 3, 4, 8]),
                _ => self.pick(&[1, 2]),
            };
            let groups = if d == 0 { self.pick(&[1, 2, 3, 5]) } else { self.pick(&[1, 2]) };
            range.global[d] = *local * groups + if is_ragged { self.below(3) as usize } else { 0 };
            range.offset[d] =
                if self.below(8) == 0 { self.pick(&[1, 8, 1000, 1 << 31]) } else { 0 };
        }
        NdRange { local: (self.below(8) > 0).then_some(local), ..range }
    }

    fn kernel(&mut self) -> String {
        let mut text = String::from(
            "int helper(int a, int b) { for (int i = 0; i < (b & 3); i++) a = a * 3 + i; return a; }\n",
        );
        for element in ["uint", "uchar", "short", "long"] {
            writeln!(text, "int sum_{element}2({element}2 v) {{ return v.x - 3 * v.y; }}").unwrap();
            writeln!(text, "int sum_{element}3({element}3 v) {{ return v.x - 3 * v.y + v.z; }}")
                .unwrap();
            writeln!(
                text,
                "int sum_{element}4({element}4 v) {{ return v.x - 3 * v.y + (v.z ^ v.w); }}"
            )
            .unwrap();
        }
        text += "kernel void k(global const uint *in, global int *out, global uchar *bytes, global int *counts, int p, int q) {\n\
            int x = get_global_id(0) - get_global_offset(0), y = get_global_id(1) - get_global_offset(1);\n\
            int width = get_global_size(0), total = width * get_global_size(1) * get_global_size(2);\n\
            int id = get_global_linear_id(), own[6] = {1, 2, 3, x, y, p};\n";
        if self.uses_groups {
            text += "int lx = get_local_id(0), ly = get_local_id(1), lid = get_local_linear_id();\n\
                int size = get_local_size(0) * get_local_size(1) * get_local_size(2);\n";
        }
        if self.uses_barriers {
            text += "local int shared[1024];\n";
        }
        for at in 0..1 + self.below(4) {
            let ty = self.any_type();
            let initial = if at == 0 {
                format!("({ty})(({})id)", ty.element)
            } else {
                self.expression(ty, 0)
            };
            writeln!(text, "{ty} v{at} = {initial};").unwrap();
            self.variables.push(ty);
        }
        for _ in 0..1 + self.below(3) {
            let depth = self.pick(&[0, 0, 1, 1, 1, 2, 2, 3]);
            text += &(self.statement(Context { depth, is_uniform: true, may_break: false }) + "\n");
        }
        text += "done:\n";
        for (at, ty) in (0..).zip(self.variables.clone()) {
            for lane in (0..ty.lanes).step_by(ty.lanes.div_ceil(4) as usize) {
                let value =
                    if ty.lanes == 1 { format!("v{at}") } else { format!("v{at}.s{lane:x}") };
                let bits = if ty.is_float() {
                    format!("({value} == {value} ? as_long((double){value}) : 1)")
                } else {
                    format!("(long){value}")
                };
                let output = self.output((at + lane) % OUTPUTS);
                writeln!(
                    text,
                    "{output} {} {bits} + ({bits} >> 32);",
                    if lane == 0 && at % 2 == 0 { "=" } else { "+=" }
                )
                .unwrap();
            }
        }
        text + "}\n"
    }
}

pub fn case(seed: u64) -> Case {
    let (variables, counters) = Default::default();
    let mut generator = Generator {
        state: seed.wrapping_mul(0x2545_f491_4f6c_dd1d),
        variables,
        counters,
        labels: 0,
        uses_groups: false,
        uses_barriers: false,
        uses_collectives: seed % 4 == 3,
        outputs_together: false,
        input_words: 0,
    };
    generator.uses_barriers = generator.below(3) == 0;
    generator.uses_groups = generator.uses_barriers || generator.below(2) == 0;
    generator.outputs_together = generator.below(2) == 0;
    generator.input_words = generator.pick(&[64, 100, 1000, MATRIX_WORDS, MATRIX_WORDS]);
    let range = generator.range();
    let total = range.global.iter().product::<usize>() as u64;
    let sizes = [4 * generator.input_words, 4 * (OUTPUTS + 3) * total, 11 * total, 64];
    let mut inputs: Vec<Input> = sizes
        .map(|size| Input::Buffer((0..size).map(|_| generator.below(256) as u8).collect()))
        .into();
    inputs.extend([(); 2].map(|()| Input::Int(generator.pick(&[-2, 0, 1, 3, 8, 13, 40]))));
    Case { source: generator.kernel(), range, inputs }
}
