//! Merges module flags, each by its [`FlagBehaviour`].
//!
//! The flags have been imported, which interns them, so equal values have equal ids.

use bstr::BStr;
use ir::metadata::{FlagBehaviour, Md, Node, NodeKind, module_flag};
use ir::{MdId, Module, Type};
use rustc_hash::{FxHashMap, FxHashSet};

use super::skeleton::Result;
use crate::Diagnostic;

/// A flag, as one input sets it.
#[derive(Clone, Copy)]
struct Flag<'f> {
    input: usize,
    input_name: &'f str,
    behaviour: FlagBehaviour,
    key: &'f BStr,
    value: Option<MdId>,
}

/// The flags of a linked module, given those of all of its inputs, each with its input's place among `names`.
pub fn merge_flags(
    module: &Module,
    flags: &[(usize, MdId)],
    names: &[&str],
    warnings: &mut Vec<Diagnostic>,
) -> Result<Vec<MdId>> {
    let (mut groups, mut positions, mut requirements) = (Vec::<Vec<Flag>>::new(), FxHashMap::default(), Vec::new());
    for &(input, node) in flags {
        let Some(flag) = Flag::of(module, input, names[input], node) else {
            return Err(about(input, "a module flag is malformed".to_owned()).into());
        };
        if flag.behaviour == FlagBehaviour::Require {
            requirements.push(flag);
            continue;
        }
        let position = *positions.entry(flag.key).or_insert(groups.len());
        if position == groups.len() {
            groups.push(Vec::new());
        }
        groups[position].push(flag);
    }
    let mut merged = Vec::new();
    for group in &groups {
        merged.push(merge_group(module, group, names.len(), warnings)?);
    }

    let mut seen = FxHashSet::default();
    for requirement in requirements {
        let pair = requirement.value.and_then(|pair| module.metadata.node(pair));
        let Some((key, value)) = pair.and_then(|it| Some((module.metadata.string(it.operand(0)?)?, it.operand(1))))
        else {
            return Err(requirement.diagnostic("must name another flag and its value").into());
        };
        if positions.get(key).is_none_or(|&position| merged[position].value != value) {
            return Err(requirement
                .diagnostic(&format!("requires a value of {key:?} that linking does not give"))
                .into());
        }
        let is_new = seen.insert((requirement.key, requirement.value));
        if is_new {
            merged.push(requirement);
        }
    }
    Ok(merged.iter().map(|flag| flag.to_node(module)).collect())
}

/// What comes of the flags of one key.
fn merge_group<'f>(
    module: &Module,
    group: &[Flag<'f>],
    input_count: usize,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Flag<'f>> {
    use FlagBehaviour::*;
    let overrides: Vec<_> = group.iter().copied().filter(|flag| flag.behaviour == Override).collect();
    let group = if overrides.is_empty() { group } else { &overrides };

    // A flag that only warns gives way to one that takes the greatest or the least value.
    let leader = *group.iter().find(|flag| matches!(flag.behaviour, Max | Min)).unwrap_or(&group[0]);
    let is_compatible = |flag: &Flag| match (leader.behaviour, flag.behaviour) {
        (Max | Min, Warning) => true,
        (leader, other) => leader == other,
    };
    if let Some(other) = group.iter().find(|flag| !is_compatible(flag)) {
        return Err(other.differs_from(leader, "behaviour").into());
    }
    if let Some(other) = group.iter().find(|flag| flag.value != leader.value) {
        if matches!(leader.behaviour, Error | Override) {
            return Err(other.differs_from(leader, "value").into());
        }
        if group.iter().any(|flag| flag.behaviour == Warning) {
            warnings.push(other.differs_from(leader, "value"));
        }
    }
    let value = match leader.behaviour {
        Error | Warning | Require | Override => leader.value,
        Append | AppendUnique => Some(appended(module, group, leader.behaviour == AppendUnique)?),
        Max | Min => Some(extreme(module, group, leader.behaviour, group.len() < input_count)?),
    };
    Ok(Flag { value, ..leader })
}

fn appended(module: &Module, group: &[Flag], drops_repeats: bool) -> Result<MdId> {
    let (mut elements, mut seen) = (Vec::new(), FxHashSet::default());
    for flag in group {
        let list = flag.value.and_then(|list| module.metadata.node(list)).filter(|list| list.kind == NodeKind::Tuple);
        let Some(list) = list else { return Err(flag.diagnostic("must be a list").into()) };
        for element in list.fields.iter() {
            let is_new = seen.insert(element);
            if is_new || !drops_repeats {
                elements.push(element);
            }
        }
    }
    Ok(module.metadata.add_node(Node::new(NodeKind::Tuple, false, &elements)))
}

/// The greatest or the least of the values. An input that lacks the flag counts as zero.
fn extreme(module: &Module, group: &[Flag], behaviour: FlagBehaviour, is_lacked: bool) -> Result<MdId> {
    let mut numbers = Vec::new();
    for flag in group {
        let value = flag.value.and_then(|value| module.metadata.value(value));
        let Some(number) = value.and_then(|value| Some((module.as_u64(value)?, value))) else {
            return Err(flag.diagnostic("must be an integer").into());
        };
        numbers.push(number);
    }
    if is_lacked {
        numbers.push((0, module.zero(module.type_of(numbers[0].1))));
    }
    numbers.sort_by_key(|&(number, _)| number);
    let (_, value) = if behaviour == FlagBehaviour::Min { numbers[0] } else { numbers[numbers.len() - 1] };
    Ok(module.metadata.add(Md::Value(value)))
}

fn about(input: usize, message: String) -> Diagnostic {
    Diagnostic { input: Some(input), ..Diagnostic::new(message) }
}

impl<'f> Flag<'f> {
    fn of(module: &'f Module, input: usize, input_name: &'f str, node: MdId) -> Option<Self> {
        let (table, node) = (&module.metadata, module.metadata.node(node)?);
        let key = table.string(node.operand(module_flag::KEY)?)?;
        let written = module.as_u64(table.value(node.operand(module_flag::BEHAVIOUR)?)?)?;
        // Older releases gave these two other behaviours.
        let behaviour = match FlagBehaviour::from_number(written)? {
            FlagBehaviour::Error | FlagBehaviour::Max if key == "PIC Level" => FlagBehaviour::Min,
            FlagBehaviour::Error if key == "PIE Level" => FlagBehaviour::Max,
            behaviour => behaviour,
        };
        Some(Self { input, input_name, behaviour, key, value: node.operand(module_flag::VALUE) })
    }

    fn to_node(self, module: &Module) -> MdId {
        let table = &module.metadata;
        let behaviour = table.add(Md::Value(module.int(Type::I32, self.behaviour as i64)));
        table.add_node(Node::tuple([Some(behaviour), Some(table.add_string(self.key)), self.value]))
    }

    fn diagnostic(self, complaint: &str) -> Diagnostic {
        about(self.input, format!("the module flag {:?} {complaint}", self.key))
    }

    fn differs_from(self, other: Self, what: &str) -> Diagnostic {
        self.diagnostic(&format!("has one {what} in {} and another in {}", other.input_name, self.input_name))
    }
}
