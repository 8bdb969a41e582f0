//! New functions and data, which a pass makes for the function that it is working on.
//!
//! Threads add globals at the same time, so the id of a new one depends on timing. Its name does not, as it comes from
//! the function that it is made for, and the module orders new globals by name.

use ir::{Function, FunctionHeader, Global, GlobalId, GlobalKind, Id, Linkage, Type};

use super::Editor;

impl Editor<'_> {
    /// Adds a private function to the module, and gives its body, which has only its parameters. The pass fills that in
    /// and hands it to [`Self::define_function`]. Meanwhile other new functions can refer to it.
    ///
    /// `role` is a word of letters, such as `resume`, that becomes part of its name.
    #[must_use = "the function needs its body"]
    pub fn declare_function(&mut self, role: &str, signature: Type, header: FunctionHeader) -> Function {
        debug_assert!(role.bytes().all(|byte| byte.is_ascii_alphabetic()), "two functions could get one name");
        let (module, number) = (self.module, self.declared);
        self.declared += 1;
        let name = match &module.global(self.f.id).name[..] {
            [] => format!("{role}{}.{number}", self.f.id.index()).into_bytes(),
            own => [own, format!(".{role}.{number}").as_bytes()].concat(),
        };
        let mut global =
            Global::new(name.into(), signature, GlobalKind::Function(FunctionHeader { has_body: true, ..header }));
        // It has a symbol, so that a profiler or a backtrace can name it.
        global.linkage = Linkage::Internal;
        global.section.clone_from(&module.global(self.f.id).section);
        global.address_space = module.types.data_layout().program_space;
        let params = &module.types.as_function(signature).expect("a signature is a function type").params;
        let mut f = Function::default();
        f.reset(module.add_private(global), params);
        f
    }

    /// Makes the body of a new function part of the program. The passes that follow run on it as on any other.
    pub fn define_function(&mut self, f: Function) {
        self.created.push(f);
    }

    /// The functions that have been defined since this one was opened.
    #[inline]
    pub(crate) fn created(&self) -> &[Function] {
        &self.created
    }

    pub(crate) fn take_created(&mut self) -> Vec<Function> {
        assert_eq!(self.declared, self.created.len(), "a new function has no body");
        self.declared = 0;
        std::mem::take(&mut self.created)
    }

    /// Adds a private variable to the module, and gives it a name that starts with `prefix`. The name counts the
    /// function's instructions, so add the one that uses this variable before adding another.
    pub fn add_variable(&self, prefix: &str, mut global: Global) -> GlobalId {
        let id = self.f.id;
        let owner = if id.index() < self.state.input_globals {
            id.index().to_string().into_bytes()
        } else {
            self.module.global(id).name.to_vec()
        };
        let number = self.f.inst_capacity().to_string();
        global.name = [prefix.as_bytes(), &owner, number.as_bytes()].join(&b'.').into();
        self.module.add_private(global)
    }
}
