//! The text of one function: its blocks, and variables that become phis where edges meet.

use std::fmt::{self, Display};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Type {
    Int(u32),
    Float,
    Double,
    /// With its width.
    Pointer(u32),
}

impl Type {
    pub const BOOL: Self = Self::Int(1);

    pub fn bits(self) -> u32 {
        match self {
            Self::Int(bits) | Self::Pointer(bits) => bits,
            Self::Float => 32,
            Self::Double => 64,
        }
    }

    pub fn bytes(self) -> i128 {
        i128::from(self.bits() / 8)
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::Float | Self::Double)
    }

    /// The constant with this value, wrapped if need be. The only constant pointer is null.
    pub fn constant(self, number: i128) -> Value {
        let text = match self {
            Self::Int(bits) => wrap(number, bits).to_string(),
            Self::Float | Self::Double => format!("{number}.0"),
            Self::Pointer(_) => "null".to_owned(),
        };
        Value { ty: self, text }
    }
}

/// The signed number that the low bits of a number make.
pub fn wrap(number: i128, bits: u32) -> i128 {
    number << (128 - bits) >> (128 - bits)
}

impl Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(bits) => write!(f, "i{bits}"),
            Self::Float => f.write_str("float"),
            Self::Double => f.write_str("double"),
            Self::Pointer(_) => f.write_str("ptr"),
        }
    }
}

/// An operand. It is displayed with its type.
#[derive(Clone)]
pub struct Value {
    pub ty: Type,
    pub text: String,
}

impl Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.ty, self.text)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Label(usize);

impl Label {
    pub const ENTRY: Self = Self(0);
}

impl Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "%b{}", self.0)
    }
}

#[derive(Default)]
struct Block {
    phis: Vec<String>,
    lines: Vec<String>,
    terminator: String,
}

#[derive(Clone, Copy)]
pub struct Variable(usize);

struct Declaration {
    /// A constant or a parameter, so that it is there at the function's entry.
    initial: Value,
    /// Those of the loops that it was declared in.
    headers: Vec<Label>,
    /// It is a float that is a whole number, and the sign of its zero is not defined.
    is_whole: bool,
    /// It is an address, and what counts is the value of this type that lies there.
    pointee: Option<Type>,
}

/// The end of a block, and what the variables hold there.
#[derive(Clone)]
pub struct Edge {
    pub from: Label,
    headers: Vec<Label>,
    /// It lacks the variables that were declared later.
    values: Vec<String>,
}

pub struct Function {
    blocks: Vec<Block>,
    current: Label,
    names: usize,
    declarations: Vec<Declaration>,
    /// What each variable holds now.
    values: Vec<String>,
    /// Those of the loops that are open, the innermost last.
    headers: Vec<Label>,
}

impl Function {
    pub fn new() -> Self {
        Self {
            blocks: vec![Block::default()],
            current: Label::ENTRY,
            names: 0,
            declarations: Vec::new(),
            values: Vec::new(),
            headers: Vec::new(),
        }
    }

    pub fn fresh(&mut self, ty: Type, stem: &str) -> Value {
        self.names += 1;
        Value { ty, text: format!("%{stem}{}", self.names) }
    }

    pub fn line(&mut self, text: impl Display) {
        self.line_in(self.current, text);
    }

    /// Adds an instruction to a block that may already have its terminator.
    pub fn line_in(&mut self, block: Label, text: impl Display) {
        self.blocks[block.0].lines.push(text.to_string());
    }

    /// Adds an instruction before all others.
    pub fn prepend(&mut self, text: String) {
        self.blocks[Label::ENTRY.0].lines.insert(0, text);
    }

    pub fn define(&mut self, ty: Type, text: impl Display) -> Value {
        self.define_in(self.current, ty, text)
    }

    pub fn define_in(&mut self, block: Label, ty: Type, text: impl Display) -> Value {
        let value = self.fresh(ty, "t");
        self.line_in(block, format!("{} = {text}", value.text));
        value
    }

    pub fn binary(&mut self, op: &str, left: &Value, right: &Value) -> Value {
        self.define(left.ty, format!("{op} {left}, {}", right.text))
    }

    /// `op` is `icmp` or `fcmp` with its predicate.
    pub fn compare(&mut self, op: &str, left: &Value, right: &Value) -> Value {
        self.define(Type::BOOL, format!("{op} {left}, {}", right.text))
    }

    pub fn select(&mut self, condition: &Value, if_true: &Value, if_false: &Value) -> Value {
        self.define(if_true.ty, format!("select {condition}, {if_true}, {if_false}"))
    }

    pub fn cast(&mut self, op: &str, value: &Value, ty: Type) -> Value {
        self.define(ty, format!("{op} {value} to {ty}"))
    }

    pub fn resize(&mut self, value: &Value, bits: u32, is_signed: bool) -> Value {
        if bits == value.ty.bits() {
            return value.clone();
        }
        let extension = if is_signed { "sext" } else { "zext" };
        self.cast(if bits < value.ty.bits() { "trunc" } else { extension }, value, Type::Int(bits))
    }

    /// Calls an intrinsic whose result has the type of its first argument.
    pub fn intrinsic(&mut self, name: &str, args: &[&Value]) -> Value {
        self.intrinsic_with("", name, args)
    }

    pub fn intrinsic_with(&mut self, flags: &str, name: &str, args: &[&Value]) -> Value {
        let ty = args[0].ty;
        let letter = if ty.is_float() { 'f' } else { 'i' };
        let args: Vec<_> = args.iter().map(ToString::to_string).collect();
        self.define(ty, format!("call{flags} {ty} @llvm.{name}.{letter}{}({})", ty.bits(), args.join(", ")))
    }

    pub fn new_block(&mut self) -> Label {
        self.blocks.push(Block::default());
        Label(self.blocks.len() - 1)
    }

    pub fn terminate(&mut self, text: impl Display) -> Edge {
        self.blocks[self.current.0].terminator = text.to_string();
        Edge { from: self.current, headers: self.headers.clone(), values: self.values.clone() }
    }

    pub fn is_terminated(&self) -> bool {
        !self.blocks[self.current.0].terminator.is_empty()
    }

    pub fn jump(&mut self, target: Label) -> Edge {
        self.terminate(format!("br label {target}"))
    }

    pub fn branch(&mut self, condition: &Value, if_true: Label, if_false: Label) -> Edge {
        self.terminate(format!("br {condition}, label {if_true}, label {if_false}"))
    }

    /// Goes on in a block, where no variable is in use.
    pub fn resume(&mut self, block: Label) {
        self.current = block;
    }

    /// Goes on in a block with one edge.
    pub fn follow(&mut self, edge: &Edge, block: Label) {
        self.join(std::slice::from_ref(edge), block);
    }

    /// Goes on in a block, given all its edges.
    pub fn join(&mut self, edges: &[Edge], block: Label) {
        self.current = block;
        for variable in self.variables() {
            self.values[variable.0] = self.merge(&self.incoming(variable, edges)).text;
        }
    }

    /// The value that arrives in the current block, which takes a phi unless it is always the same.
    pub fn merge(&mut self, incoming: &[(Value, Label)]) -> Value {
        let first = &incoming[0].0;
        if incoming.iter().all(|(value, _)| value.text == first.text) {
            return first.clone();
        }
        let phi = self.fresh(first.ty, "t");
        self.phi(self.current, &phi, incoming);
        phi
    }

    pub fn phi(&mut self, block: Label, phi: &Value, incoming: &[(Value, Label)]) {
        let entries: Vec<_> = incoming.iter().map(|(value, from)| format!("[ {}, {from} ]", value.text)).collect();
        self.blocks[block.0].phis.push(format!("{} = phi {} {}", phi.text, phi.ty, entries.join(", ")));
    }

    /// Goes on in a loop's header, where every variable has a phi.
    pub fn open_loop(&mut self, header: Label) {
        self.current = header;
        self.headers.push(header);
        self.values = self.variables().map(|variable| phi_name(variable, header)).collect();
    }

    /// Writes those phis, given all the edges to the header.
    pub fn close_loop(&mut self, edges: &[Edge]) {
        let header = self.headers.pop().expect("a loop is open");
        for variable in self.variables() {
            let phi = Value { ty: self.get(variable).ty, text: phi_name(variable, header) };
            self.phi(header, &phi, &self.incoming(variable, edges));
        }
    }

    fn incoming(&self, variable: Variable, edges: &[Edge]) -> Vec<(Value, Label)> {
        let ty = self.get(variable).ty;
        let text = |edge: &Edge| match edge.values.get(variable.0) {
            Some(text) => text.clone(),
            None => self.unassigned(variable, &edge.headers),
        };
        edges.iter().map(|edge| (Value { ty, text: text(edge) }, edge.from)).collect()
    }

    /// What a variable holds inside these loops, in code that was written before it was declared.
    fn unassigned(&self, variable: Variable, headers: &[Label]) -> String {
        let declaration = &self.declarations[variable.0];
        match headers.iter().rfind(|header| declaration.headers.contains(header)) {
            Some(&header) => phi_name(variable, header),
            None => declaration.initial.text.clone(),
        }
    }

    /// A variable that has had this value since the function's entry.
    pub fn declare(&mut self, initial: Value, is_whole: bool) -> Variable {
        let variable = Variable(self.declarations.len());
        self.declarations.push(Declaration { initial, headers: self.headers.clone(), is_whole, pointee: None });
        self.values.push(self.unassigned(variable, &self.headers));
        variable
    }

    pub fn declare_address(&mut self, initial: Value, pointee: Type) -> Variable {
        let variable = self.declare(initial, false);
        self.declarations[variable.0].pointee = Some(pointee);
        variable
    }

    pub fn variables(&self) -> impl ExactSizeIterator<Item = Variable> + use<> {
        (0..self.declarations.len()).map(Variable)
    }

    pub fn get(&self, variable: Variable) -> Value {
        Value { ty: self.declarations[variable.0].initial.ty, text: self.values[variable.0].clone() }
    }

    /// What a variable holds, in a form that has only one right value.
    pub fn result_of(&mut self, variable: Variable) -> Value {
        let value = self.get(variable);
        if let Some(ty) = self.declarations[variable.0].pointee {
            return self.define(ty, format!("load {ty}, {value}, align 1"));
        }
        if self.declarations[variable.0].is_whole { self.cast("fptosi", &value, Type::Int(32)) } else { value }
    }

    pub fn set(&mut self, variable: Variable, value: &Value) {
        self.values[variable.0].clone_from(&value.text);
    }

    pub fn reset(&mut self, variable: Variable) {
        self.values[variable.0].clone_from(&self.declarations[variable.0].initial.text);
    }

    pub fn forget_variables(&mut self) {
        self.declarations.clear();
        self.values.clear();
    }

    /// The definition, given what stands between `define` and the body.
    pub fn text(&self, header: &str) -> String {
        let mut body = String::new();
        for (index, block) in self.blocks.iter().enumerate() {
            body += &format!("b{index}:\n");
            for line in block.phis.iter().chain(&block.lines).chain([&block.terminator]) {
                body += &format!("  {line}\n");
            }
        }
        let personality = if body.contains("landingpad") { " personality ptr @__gcc_personality_v0" } else { "" };
        format!("define {header}{personality} {{\n{body}}}\n")
    }
}

fn phi_name(variable: Variable, header: Label) -> String {
    format!("%v{}.{}", variable.0, header.0)
}
