//! Chooses the types at which a rule is proved.

use std::collections::BTreeSet;
use std::fmt;

use crate::{Class, Rule};

/// Up to this width the solver is given all the effort it is likely to need.
pub const ESSENTIAL: u32 = 4;

/// For a rule with one open type.
const SINGLES: &[&[u32]] = &[&[1, 2, 3, 4, 5, 6, 7, 8, 16, 32, 33, 64, 128]];
/// For two. Every tuple is drawn from one of the lists.
const PAIRS: &[&[u32]] = &[&[1, 2, 3, 4], &[3, 6], &[5, 7], &[4, 8], &[8, 16], &[16, 33], &[32, 64], &[64, 128]];
const TUPLES: &[&[u32]] = &[&[1, 2, 3, 4], &[3, 5, 8], &[8, 16, 32]];
/// Beside a float, what matters is how the width compares with the significand's, which is 11 in a `half`.
const BESIDE_FLOATS: &[&[u32]] = &[&[1, 3, 4, 5], &[7, 8, 9], &[11, 12, 13], &[25, 32], &[32, 64]];
/// The widths that programs use, and more for a rule whose types must all differ.
const COMMON: &[&[u32]] = &[&[8, 32, 64], &[8, 16, 32, 64], &[2, 4, 8, 16, 32, 64]];
/// Two miniature formats, which are to `double` what `i4` is to `i64`, then `half`, `float` and `double`.
const FLOATS: [Scalar; 5] =
    [Scalar::Float(3, 3), Scalar::Float(4, 7), Scalar::Float(5, 11), Scalar::Float(8, 24), Scalar::Float(11, 53)];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Scalar {
    Int(u32),
    /// The bits of the exponent, and of the significand with its hidden bit.
    Float(u32, u32),
}

impl Scalar {
    /// The widest type that a proof can speak of.
    pub const MAX_BITS: u32 = 128;

    pub fn bits(self) -> u32 {
        match self {
            Self::Int(bits) => bits,
            Self::Float(exponent, precision) => exponent + precision,
        }
    }

    /// Whether the IR has this type.
    pub fn is_real(self) -> bool {
        !FLOATS[..2].contains(&self)
    }

    /// The bits of the significand. An integer has nothing else.
    pub fn precision(self) -> u32 {
        let (Self::Int(bits) | Self::Float(_, bits)) = self;
        bits
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Int(bits) => write!(out, "i{bits}"),
            Self::Float(_, 11) => out.write_str("half"),
            Self::Float(_, 8) => out.write_str("bfloat"),
            Self::Float(_, 24) => out.write_str("float"),
            Self::Float(_, 53) => out.write_str("double"),
            Self::Float(exponent, precision) => write!(out, "e{exponent}m{}", precision - 1),
        }
    }
}

/// How hard a choice is likely to be: its widest open type. The least float counts as essential.
pub fn widest(rule: &Rule, types: &[Scalar]) -> u32 {
    let open = types.iter().zip(&rule.types).filter(|(_, class)| !matches!(class, Class::Fixed(_)));
    let widest = open.map(|(ty, _)| ty.bits()).max().unwrap_or(1);
    if rule.types.contains(&Class::Float) && widest <= FLOATS[0].bits() { ESSENTIAL } else { widest }
}

/// Every choice that meets the rule's constraints, the easiest first.
pub fn choices(rule: &Rule) -> Vec<Vec<Scalar>> {
    let integers = rule.types.iter().filter(|class| !matches!(class, Class::Fixed(_) | Class::Float)).count();
    let lists = match integers {
        _ if rule.types.contains(&Class::Float) => BESIDE_FLOATS,
        0 | 1 => SINGLES,
        2 => PAIRS,
        _ => TUPLES,
    };
    let tuples = lists.iter().flat_map(|list| tuples(rule, list, &FLOATS));
    let ordered = BTreeSet::from_iter(tuples.map(|types| (widest(rule, &types), types)));
    ordered.into_iter().map(|(_, types)| types).collect()
}

/// The choices among the types that programs use whose widest has so many bits. With none, the rule cannot apply there.
pub fn common_choices(rule: &Rule, bits: u32) -> Vec<Vec<Scalar>> {
    let mut each_list = COMMON.iter().map(|list| {
        let mut choices = tuples(rule, list, &FLOATS[2..]);
        choices.retain(|types| widest(rule, types) == bits);
        choices
    });
    each_list.find(|choices| !choices.is_empty()).unwrap_or_default()
}

/// Every way to give the rule's open types these widths and formats that meets its constraints.
fn tuples(rule: &Rule, widths: &[u32], floats: &[Scalar]) -> Vec<Vec<Scalar>> {
    let mut tuples = vec![Vec::new()];
    for class in &rule.types {
        let options = match *class {
            Class::Fixed(bits) => vec![Scalar::Int(bits.into())],
            Class::Float => floats.to_vec(),
            _ => widths.iter().copied().map(Scalar::Int).collect(),
        };
        tuples = tuples.iter().flat_map(|head| options.iter().map(move |&ty| [&head[..], &[ty]].concat())).collect();
    }
    tuples.retain(|types| rule.constraints.iter().all(|each| each.holds(|ty| types[usize::from(ty)].bits())));
    tuples
}
