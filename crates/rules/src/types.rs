//! Type inference for one rule, by unification.

use std::ops::Range;

use crate::{Class, Error, error};

/// A type that is not yet known.
pub type Variable = usize;

#[derive(Clone, Default)]
pub struct Types {
    parents: Vec<Variable>,
    classes: Vec<Class>,
}

impl Types {
    pub fn fresh(&mut self, class: Class) -> Variable {
        self.parents.push(self.parents.len());
        self.classes.push(class);
        self.parents.len() - 1
    }

    pub fn root(&self, mut variable: Variable) -> Variable {
        while self.parents[variable] != variable {
            variable = self.parents[variable];
        }
        variable
    }

    pub fn class(&self, variable: Variable) -> Class {
        self.classes[self.root(variable)]
    }

    pub fn restrict(&mut self, variable: Variable, class: Class, span: &Range<usize>) -> Result<(), Error> {
        use Class::{Any, Comparable, Fixed, Integer};
        let root = self.root(variable);
        self.classes[root] = match (self.classes[root], class) {
            (old, new) if old == new => old,
            (Any, narrow) | (narrow, Any) => narrow,
            (Comparable | Integer, narrow @ (Integer | Fixed(_))) => narrow,
            (narrow @ (Integer | Fixed(_)), Comparable | Integer) => narrow,
            (old, new) => return error(span, format!("this would be both {} and {}", describe(old), describe(new))),
        };
        Ok(())
    }

    pub fn unify(&mut self, a: Variable, b: Variable, span: &Range<usize>) -> Result<(), Error> {
        let (a, b) = (self.root(a), self.root(b));
        let (older, newer) = (a.min(b), a.max(b));
        self.restrict(older, self.classes[newer], span)?;
        self.parents[newer] = older;
        Ok(())
    }
}

fn describe(class: Class) -> String {
    match class {
        Class::Fixed(bits) => format!("an i{bits}"),
        Class::Float => "a float".to_owned(),
        _ => "an integer".to_owned(),
    }
}
