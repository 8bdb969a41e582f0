//! Moves all of one module into another, by a linker's rules. Linear in the module that goes.

use bstr::BStr;
use ir::import::Import;
use ir::{ComdatId, ComdatKind, Global, GlobalId, GlobalKind, Linkage, MdId, Value, Variable, Visibility};
use read::{Detail, Diagnostic};
use rustc_hash::FxHashSet;

use crate::module::FLAGS;
use crate::{Context, Definition, ModuleId};

type Outcome<T> = Result<T, Box<Diagnostic>>;

/// What becomes of two globals of one name.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Verdict {
    KeepOwn,
    TakeOther,
    Append,
}

impl Context {
    /// `other` is gone afterwards, whatever happens. After an error, `own` is as it was. Gives the warnings.
    pub fn link(&mut self, own: ModuleId, other: ModuleId) -> Outcome<Vec<Diagnostic>> {
        let linked = self.link_into(own, other);
        self.erase_module(other);
        linked
    }

    fn link_into(&mut self, own: ModuleId, other: ModuleId) -> Outcome<Vec<Diagnostic>> {
        let mut warnings = Vec::new();
        let flags = self.merged_flags(own, other, &mut warnings)?;
        let beaten = self.beaten_comdats(own, other)?;
        let mut moves = Vec::new();
        for id in self.globals(other) {
            let rival = self.modules[own].find_global(self.name(id.into()));
            let rival = rival.filter(|&rival| [id, rival].iter().all(|&id| !self.store.global(id).linkage.is_local()));
            moves.push((
                id,
                rival.map(|rival| self.verdict(rival, id, &beaten).map(|verdict| (rival, verdict))).transpose()?,
            ));
        }

        self.merge_targets(own, other, &mut warnings);
        let mut defeats = Vec::new();
        let lost = moves.iter().filter(|&&(id, contest)| match contest {
            Some((_, verdict)) => verdict == Verdict::KeepOwn && !self.is_declaration(id),
            None => self.store.global(id).comdat.is_some_and(|comdat| beaten.contains(&comdat)),
        });
        let lost = lost.map(|&(id, _)| id).collect();
        self.drop_constructors_of(other, &lost);
        for (id, contest) in moves {
            defeats.extend(self.move_global(own, id, contest, &beaten));
        }
        self.settle(own, &defeats);
        for list in Vec::from_iter(self.named_lists.iter(self.modules[other].named_lists)) {
            let (name, operands) =
                (self.named_lists[list].name.clone(), std::mem::take(&mut self.named_lists[list].operands));
            let list = self.named_list(own, &name);
            if name == FLAGS {
                self.named_lists[list].operands = flags.clone();
            } else {
                self.named_lists[list].operands.extend(operands);
            }
        }
        Ok(warnings)
    }

    fn merged_flags(&mut self, own: ModuleId, other: ModuleId, warnings: &mut Vec<Diagnostic>) -> Outcome<Vec<MdId>> {
        let lists = [own, other].map(|module| self.named_operands(module, FLAGS));
        if lists.iter().any(|list| list.is_empty()) {
            return Ok(lists.concat());
        }
        let (exported, flags) = self.export_with(None, Detail::ALL, |exporter| {
            let numbered =
                lists.iter().enumerate().flat_map(|(input, list)| list.iter().map(move |&flag| (input, flag)));
            Vec::from_iter(numbered.map(|(input, flag)| (input, exporter.metadata(flag))))
        });
        let names = [own, other].map(|module| self.modules[module].name.to_string());
        let merged = read::merge_flags(&exported.module, &flags, &[&names[0], &names[1]], warnings)?;
        Ok(self.import_metadata(own, &exported.module, &exported.origins, &merged))
    }

    /// The other module's comdats that give way to one of the same name.
    fn beaten_comdats(&self, own: ModuleId, other: ModuleId) -> Outcome<FxHashSet<ComdatId>> {
        let mut beaten = FxHashSet::default();
        for (name, &comdat) in &self.modules[other].comdats {
            let Some(&rival) = self.modules[own].comdats.get(name) else { continue };
            match [rival, comdat].map(|id| self.comdats[id].kind) {
                [ComdatKind::NoDeduplicate, ComdatKind::NoDeduplicate] => {}
                [ComdatKind::Any, ComdatKind::Any] => _ = beaten.insert(comdat),
                kinds => {
                    let [first, second] = kinds.map(ComdatKind::keyword);
                    let message = format!("cannot link the comdats `${name}`, which are `{first}` and `{second}`");
                    return Err(Diagnostic::new(message).into());
                }
            }
        }
        Ok(beaten)
    }

    fn verdict(&self, own: GlobalId, other: GlobalId, beaten: &FxHashSet<ComdatId>) -> Outcome<Verdict> {
        let (first, second) = (self.store.global(own), self.store.global(other));
        let refusal = |why: &str| Err(Diagnostic::new(format!("cannot link `@{}`: {why}", first.name)).into());
        if first.address_space != second.address_space {
            return refusal("it is in two address spaces");
        }
        if first.linkage == Linkage::Appending || second.linkage == Linkage::Appending {
            let element = |global: &Global| self.store.types.element(global.value_type, 0);
            let fit =
                first.linkage == second.linkage && first.value_type.is_array() && element(first) == element(second);
            return if fit {
                Ok(Verdict::Append)
            } else {
                refusal("only arrays of one type of element can be appended")
            };
        }
        let strength = |id: GlobalId| match self.store.global(id).linkage {
            Linkage::ExternWeak => 0,
            _ if self.is_declaration(id) => 1,
            Linkage::AvailableExternally => 2,
            Linkage::LinkOnce | Linkage::LinkOnceOdr => 3,
            Linkage::Weak | Linkage::WeakOdr => 4,
            Linkage::Common => 5,
            _ => 6,
        };
        let size = |global: &Global| self.store.types.size_of(global.value_type);
        Ok(match (strength(own), strength(other)) {
            (3.., _) if second.comdat.is_some_and(|comdat| beaten.contains(&comdat)) => Verdict::KeepOwn,
            (6, 6) => return refusal("the symbol is defined twice"),
            (5, 5) if size(second) > size(first) => Verdict::TakeOther,
            (first, second) if second > first => Verdict::TakeOther,
            _ => Verdict::KeepOwn,
        })
    }

    fn merge_targets(&mut self, own: ModuleId, other: ModuleId, warnings: &mut Vec<Diagnostic>) {
        let crate::Unit { triple, layout, assembly, .. } = &self.modules[other];
        let (triple, layout, assembly) = (triple.clone(), layout.clone(), assembly.clone());
        let unit = &mut self.modules[own];
        let mut compare = |what: &str, first: &BStr, second: &BStr| {
            if !first.is_empty() && !second.is_empty() && first != second {
                warnings.push(Diagnostic::new(format!("linking modules of two {what}, `{first}` and `{second}`")));
            }
        };
        compare("target triples", unit.triple.as_ref(), triple.as_ref());
        compare("data layouts", unit.layout.text.as_ref(), layout.text.as_ref());
        if unit.triple.is_empty() {
            unit.triple = triple;
        }
        if unit.layout.text.is_empty() {
            *unit.layout = *layout;
        }
        unit.append_assembly(&assembly);
    }

    /// Gives the global that has lost, if one has, and the one that has won.
    fn move_global(
        &mut self,
        own: ModuleId,
        id: GlobalId,
        contest: Option<(GlobalId, Verdict)>,
        beaten: &FxHashSet<ComdatId>,
    ) -> Option<(GlobalId, GlobalId)> {
        self.remove_global(id);
        let comdat = self.store.global(id).comdat.map(|comdat| {
            let moved = self.comdat(own, &self.comdats[comdat].name.clone());
            self.comdats[moved].kind = self.comdats[comdat].kind;
            moved
        });
        let is_beaten = self.store.global(id).comdat.is_some_and(|comdat| beaten.contains(&comdat));
        // What is left of a beaten comdat is local to it, and unused.
        self.store.global_mut(id).comdat = if is_beaten && contest.is_none() { None } else { comdat };

        let Some((rival, verdict)) = contest else {
            // A local symbol gives its name up to one that has to keep it.
            let local = self.modules[own]
                .find_global(self.name(id.into()))
                .filter(|_| !self.store.global(id).linkage.is_local());
            if let Some(local) = local {
                self.release_name(local.into());
            }
            self.insert_global(id, own);
            if let Some(local) = local {
                self.claim_name(local.into());
            }
            return None;
        };
        let (winner, loser) = if verdict == Verdict::TakeOther { (id, rival) } else { (rival, id) };
        if verdict == Verdict::Append {
            self.set_elements(rival, &Vec::from_iter(self.elements_of(rival).chain(self.elements_of(id))));
        }
        let lost = self.store.global(loser).clone();
        let kept = self.store.global_mut(winner);
        if kept.visibility == Visibility::Default || lost.visibility == Visibility::Hidden {
            kept.visibility = lost.visibility;
        }
        if kept.unnamed_addr != lost.unnamed_addr {
            kept.unnamed_addr = kept.unnamed_addr.and(lost.unnamed_addr).map(|_| ir::UnnamedAddr::Local);
        }
        if Definition::of(kept) == Definition::Variable && kept.linkage == Linkage::Common {
            kept.align = kept.align.max(lost.align);
        }
        if let GlobalKind::Variable(Variable { constant, initializer: None, .. }) = &mut kept.kind {
            *constant &= lost.as_variable().is_some_and(|variable| variable.constant);
        }
        if winner == id {
            self.remove_global(rival);
            self.insert_global(id, own);
        }
        Some((loser, winner))
    }

    /// Puts each winner in the place of its loser. A definition that an alias stands for stays, for the alias alone.
    fn settle(&mut self, own: ModuleId, defeats: &[(GlobalId, GlobalId)]) {
        let losers = FxHashSet::from_iter(defeats.iter().map(|&(loser, _)| loser));
        let mut aliases = Vec::new();
        for alias in self.globals(own) {
            if let GlobalKind::Alias(target) = self.store.global(alias).kind
                && let Some(base) = self.base_of(target).filter(|base| losers.contains(base))
                && !self.is_declaration(base)
            {
                aliases.push((alias, target, base));
            }
        }
        self.replace_globals(&Vec::from_iter(defeats.iter().map(|&(loser, winner)| (loser.into(), winner.into()))));
        for (alias, target, base) in aliases {
            if self.symbols[base].module.is_none() {
                let kept = self.store.global_mut(base);
                (kept.linkage, kept.visibility, kept.dll_storage) = (Linkage::Private, Visibility::Default, None);
                kept.comdat = None;
                self.insert_global(base, own);
            }
            self.define(alias, Global { kind: GlobalKind::Alias(target), ..self.store.global(alias).clone() });
        }
        let gone = defeats.iter().map(|&(loser, _)| loser).filter(|&loser| self.symbols[loser].module.is_none());
        self.erase_globals(&Vec::from_iter(gone));
    }

    /// The global that an address is in.
    fn base_of(&self, address: Value) -> Option<GlobalId> {
        address.as_global().or_else(|| self.base_of(self.store.constant_operands(address).next()?))
    }

    /// A constructor or a destructor that belongs to a global goes with it.
    fn drop_constructors_of(&mut self, module: ModuleId, lost: &FxHashSet<GlobalId>) {
        for name in [b"llvm.global_ctors", b"llvm.global_dtors"] {
            let Some(list) = self.modules[module].find_global(name) else { continue };
            let owner = |entry| self.store.element(entry, 2).and_then(Value::as_global);
            let kept = self.elements_of(list).filter(|&entry| owner(entry).is_none_or(|owner| !lost.contains(&owner)));
            self.set_elements(list, &Vec::from_iter(kept));
        }
    }

    fn elements_of(&self, id: GlobalId) -> impl Iterator<Item = Value> {
        let global = self.store.global(id);
        let (array, count) = (global.kind.operands().next(), self.store.types.element_count(global.value_type));
        (0..count.unwrap_or(0)).map_while(move |index| self.store.element(array?, index))
    }

    fn set_elements(&mut self, id: GlobalId, elements: &[Value]) {
        let mut global = self.store.global(id).clone();
        let Some(element) = self.store.types.element(global.value_type, 0) else { return };
        global.value_type = self.store.types.array(elements.len() as u64, element);
        if let GlobalKind::Variable(Variable { initializer, .. }) = &mut global.kind {
            *initializer = Some(self.assemble(global.value_type, elements));
        }
        self.define(id, global);
    }
}
