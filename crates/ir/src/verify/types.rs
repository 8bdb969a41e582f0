//! Which types may be made of which.

use crate::{Type, TypeData, Types};

/// Checks a compound type, given that its parts have been checked. Readers call it for each type that they make.
pub fn check_type(types: &Types, ty: Type) -> Result<(), &'static str> {
    let is_value = |part: Type| part != Type::VOID && types.as_function(part).is_none();
    let is_data = |part: Type| is_value(part) && !matches!(part, Type::LABEL | Type::METADATA | Type::TOKEN);
    match types.data(ty) {
        Some(TypeData::Vector(vector)) if vector.lanes == 0 => Err("a vector needs at least one lane"),
        Some(TypeData::Vector(vector))
            if !vector.element.is_scalar() && !matches!(types.data(vector.element), Some(TypeData::Target { .. })) =>
        {
            Err("the lanes of a vector must be integers, floats or pointers")
        }
        Some(&TypeData::Array { element, .. }) if !is_data(element) || element == Type::X86_AMX => {
            Err("an array cannot have elements of this type")
        }
        Some(TypeData::Struct(_) | TypeData::Named(_))
            if types.as_struct(ty).is_some_and(|body| !body.fields.iter().all(|&field| is_data(field))) =>
        {
            Err("a struct cannot have a field that is void, a label, metadata, a token or a function")
        }
        Some(TypeData::Function(function))
            if matches!(function.result, Type::LABEL | Type::METADATA)
                || types.as_function(function.result).is_some() =>
        {
            Err("a function cannot return a label, metadata or a function")
        }
        Some(TypeData::Function(function)) if !function.params.iter().all(|&param| is_value(param)) => {
            Err("a parameter cannot be void or a function")
        }
        _ => Ok(()),
    }
}

/// Whether a type is made of floats of one kind, and nothing else.
pub fn holds_floats(types: &Types, ty: Type) -> bool {
    let is_uniform = || types.as_struct(ty).is_none_or(|body| body.fields.windows(2).all(|pair| pair[0] == pair[1]));
    if ty.is_float() {
        return true;
    }
    let Some(part) = types.element(ty, 0) else { return false };
    is_uniform() && types.layout(ty).is_some() && holds_floats(types, part)
}
