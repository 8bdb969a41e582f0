//! Where each variable of a function is.
//!
//! Two things must both hold at an address: a record binds the variable to some values, and each of those has a home.
//! A variable with one record is bound throughout. For the others, bindings flow along the function's edges, and end
//! where different ones meet, unless a phi joins just those. That flow has a budget; without it a binding lasts to the end of its block.

use std::ops::Range;

use ir::metadata::{DebugOperand, DebugRecordKind, Key, NodeKind};
use ir::salvage::{Computation, MAX_RECIPES, Recipe};
use ir::{BlockId, DebugRecord, Function, IdVec, InstId, MdId, Module, Value};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use crate::expression::{Expression, Formula, Input};
use crate::function::{Scopes, location_key};
use crate::node::Info;
use crate::{CodeMap, Home, Location};

/// How many edges bindings may cross in all, for each instruction.
const FLOW_BUDGET: usize = 64;
/// How many phis in a row a binding is followed through.
const PHI_ROUNDS: usize = 4;
/// How many parts of one variable are followed.
const MAX_FRAGMENTS: usize = 16;

pub struct Variable {
    pub scope: usize,
    /// Its `DILocalVariable`.
    pub node: MdId,
    /// Which parameter it is, counting from 1.
    pub position: Option<u16>,
    /// In order, and apart.
    pub places: Places,
}

type Places = SmallVec<[(Range<u32>, Expression); 1]>;
type Bindings = SmallVec<[Binding; 1]>;

/// A record, and the instruction that it stands before.
#[derive(Clone)]
struct Binding {
    before: InstId,
    values: SmallVec<[Value; 1]>,
    formula: Formula,
    is_address: bool,
}

/// A stretch of code in which one binding, by its index, gives a variable these inputs.
#[derive(Clone)]
struct Span {
    code: Range<u32>,
    binding: usize,
    inputs: Vec<Input>,
}

/// Which binding holds where a block starts.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Flow {
    Unreached,
    Bound(usize),
    Mixed,
}

struct Locator<'a> {
    module: &'a Module,
    function: &'a Function,
    map: &'a CodeMap,
    /// These three are only made for a function in which some variable changes its binding.
    positions: IdVec<InstId, u32>,
    /// The part of [`CodeMap::origins`] that each block starts with.
    runs: IdVec<BlockId, Range<usize>>,
    flows: IdVec<BlockId, Flow>,
    budget: usize,
}

pub fn locate_all(module: &Module, function: &Function, map: &mut CodeMap, scopes: &Scopes) -> Vec<Variable> {
    use ir::Id;
    map.homes.sort_by_key(|home| (home.value.index(), home.code.start));
    let (positions, runs, flows) = Default::default();
    let budget = FLOW_BUDGET * function.inst_capacity();
    let mut locator = Locator { module, function, map, positions, runs, flows, budget };

    let records = &function.notes.debug_records;
    let mut variables = Vec::<(Variable, Bindings)>::with_capacity(records.len());
    let mut numbers = FxHashMap::with_capacity_and_hasher(records.len(), Default::default());
    let mut note = |info: Info, scope: usize, binding| {
        let number = *numbers.entry((info.id, scope)).or_insert_with(|| {
            let position = u16::try_from(info.number(Key::arg)).ok().filter(|&position| position != 0);
            variables.push((Variable { scope, node: info.id, position, places: Places::new() }, Bindings::new()));
            variables.len() - 1
        });
        variables[number].1.extend(binding);
    };
    let scope_of =
        |variable: Info, call| scopes.find((variable.of_kind(NodeKind::LocalVariable)?.get(Key::scope)?.id, call));
    for before in described_insts(function) {
        for record in &records[&before] {
            let variable = Info::new(module, record.variable).and_then(|it| it.of_kind(NodeKind::LocalVariable));
            let Some((variable, (_, call))) = variable.zip(Info::new(module, record.location).and_then(location_key))
            else {
                if record.kind != DebugRecordKind::Label {
                    scopes.complain("a debug record lacks its DILocalVariable or its DILocation");
                }
                continue;
            };
            if let Some(scope) = scope_of(variable, call) {
                note(variable, scope, Some(locator.binding(before, record)));
            }
        }
    }
    // A debugger should say that a variable is optimised out, and not that it does not exist.
    for scope in scopes.list.iter().filter(|scope| !scope.code.is_empty()) {
        for variable in Info::new(module, scope.node).into_iter().flat_map(|scope| scope.list(Key::retainedNodes)) {
            if let Some(scope) = scope_of(variable, scope.call) {
                note(variable, scope, None);
            }
        }
    }

    let locate = |(variable, bindings): (Variable, Bindings)| {
        let code = &scopes.list[variable.scope].code;
        Variable { places: locator.places(bindings, code[0].start..code[code.len() - 1].end), ..variable }
    };
    let mut variables: Vec<_> = variables.into_iter().map(locate).collect();
    variables.sort_by_key(|variable| (variable.scope, variable.position.is_none(), variable.position));
    variables
}

/// The instructions that have records before them, in the function's order.
fn described_insts(function: &Function) -> Vec<InstId> {
    let (records, mut is_described) = (&function.notes.debug_records, IdVec::<InstId, bool>::default());
    let mut found = Vec::with_capacity(records.len());
    is_described.reset(function.inst_capacity(), false);
    for &id in records.keys() {
        is_described[id] = true;
    }
    for &block in &function.block_order {
        if found.len() == records.len() {
            break;
        }
        for id in function.insts(block) {
            if is_described[id] {
                found.push(id);
            }
        }
    }
    found
}

fn overlap<T: Ord + Copy>(a: &Range<T>, b: &Range<T>) -> Option<Range<T>> {
    Some(a.start.max(b.start)..a.end.min(b.end)).filter(|common| common.start < common.end)
}

impl<'a> Locator<'a> {
    fn binding(&self, before: InstId, record: &DebugRecord) -> Binding {
        let formula = |expression: Option<MdId>| Formula::new(expression.and_then(|id| Info::new(self.module, id)));
        let own = formula(record.expression);
        let is_on_stack = |address: &DebugOperand| match address.values() {
            &[address] => self.homes(address).iter().any(|home| matches!(home.place, Location::Sum(..))),
            _ => false,
        };
        match &record.assign {
            Some(assign) if own.fragment.is_none() && is_on_stack(&assign.address) => {
                let formula = formula(Some(assign.address_expression));
                Binding { before, values: assign.address.values().into(), formula, is_address: true }
            }
            _ => {
                let is_address = record.kind == DebugRecordKind::Declare;
                let (values, formula) = self.unfold(record).unwrap_or((record.operand.values().into(), own));
                Binding { before, values, formula, is_address }
            }
        }
    }

    /// A record in terms of values that have homes, if it names one that selection has folded into other instructions.
    fn unfold(&self, record: &DebugRecord) -> Option<(SmallVec<[Value; 1]>, Formula)> {
        let homeless = |values: &[Value]| {
            values.iter().filter(|&&value| self.homes(value).is_empty()).find_map(|value| value.as_local())
        };
        homeless(record.operand.values())?;
        let mut computation = Computation::of(self.module, record)?;
        for _ in 0..MAX_RECIPES {
            let Some(id) = homeless(&computation.values) else {
                let formula = Formula::from_numbers(&Vec::from_iter(computation.expression()));
                return Some((computation.values[..].into(), formula));
            };
            if !computation.substitute(id.into(), &Recipe::of(self.module, self.function, id)?) {
                break;
            }
        }
        None
    }

    fn bits(&self, value: Value) -> u64 {
        self.module.types.bits(self.function.type_of(self.module, value)).unwrap_or(u64::MAX)
    }

    fn homes(&self, value: Value) -> &'a [Home] {
        use ir::Id;
        let (homes, Some(id)) = (&self.map.homes, value.as_local()) else { return &[] };
        let from = &homes[homes.partition_point(|home| home.value.index() < id.index())..];
        &from[..from.partition_point(|home| home.value == id)]
    }

    /// The location of a variable within `scope`, from its bindings in the function's order.
    fn places(&mut self, mut bindings: Bindings, scope: Range<u32>) -> Places {
        // Nearly every variable of unoptimised code is declared once, in a slot of the stack.
        if let [Binding { values, formula: formula @ Formula { fragment: None, .. }, is_address, .. }] = &bindings[..]
            && let [value] = values[..]
            && let [home] = self.homes(value)
        {
            let mut place = Expression::default();
            let is_known = formula.locate(&[Input::At(home.place, self.bits(value))], *is_address, &mut place);
            return is_known.and(overlap(&scope, &home.code)).map(|code| (code, place)).into_iter().collect();
        }
        let mut fragments = Vec::new();
        for fragment in bindings.iter().map(|binding| &binding.formula.fragment) {
            if fragments.len() < MAX_FRAGMENTS && !fragments.contains(fragment) {
                fragments.push(fragment.clone());
            }
        }
        fragments.sort_by_key(|fragment| fragment.as_ref().map(|bits| bits.start));
        let tracks: Vec<_> = fragments.iter().map(|fragment| self.track(&mut bindings, fragment, &scope)).collect();
        let mut cuts: Vec<_> = tracks.iter().flatten().flat_map(|span| [span.code.start, span.code.end]).collect();
        cuts.sort_unstable();
        cuts.dedup();

        let mut places = Places::new();
        for (&start, &end) in cuts.iter().zip(cuts.iter().skip(1)) {
            let spans = tracks.iter().filter_map(|track| {
                track.get(track.partition_point(|span| span.code.end <= start)).filter(|span| span.code.start <= start)
            });
            let Some(expression) = assemble(&bindings, spans) else { continue };
            match places.last_mut() {
                Some((code, last)) if code.end == start && *last == expression => code.end = end,
                _ => places.push((start..end, expression)),
            }
        }
        places
    }

    /// Where one fragment of a variable is, in order.
    fn track(&mut self, bindings: &mut Bindings, fragment: &Option<Range<u64>>, scope: &Range<u32>) -> Vec<Span> {
        let touches = |&index: &usize| match (fragment, &bindings[index].formula.fragment) {
            (Some(own), Some(other)) => overlap(own, other).is_some(),
            _ => true,
        };
        let relevant: Vec<_> = (0..bindings.len()).filter(touches).collect();
        let declared =
            relevant.iter().find(|&&index| bindings[index].is_address && bindings[index].formula.fragment == *fragment);
        let bound = match (declared, &relevant[..]) {
            (Some(&only), _)
                if !self.homes(bindings[only].values.first().copied().unwrap_or(Value::NULL)).is_empty() =>
            {
                vec![(scope.clone(), only)]
            }
            (_, &[only]) if fragment.is_none() => vec![(scope.clone(), only)],
            _ => self.follow_through_phis(bindings, relevant),
        };
        let own = bound.into_iter().filter(|(_, index)| bindings[*index].formula.fragment == *fragment);
        let own =
            own.filter_map(|(code, binding)| Some(Span { code: overlap(&code, scope)?, binding, inputs: Vec::new() }));
        let mut spans: Vec<_> = own.flat_map(|span| self.supply(&bindings[span.binding].values, span)).collect();
        spans.sort_by_key(|span| span.code.start);
        spans
    }

    /// The parts of a span in which every value can be had.
    fn supply(&self, values: &[Value], span: Span) -> Vec<Span> {
        let (module, mut spans) = (self.module, vec![span]);
        for &value in values {
            let bits = self.bits(value);
            let constant = match module.constant(value) {
                Some(&ir::Constant::Float(_, float)) => u64::try_from(float).ok(),
                _ if value == Value::TRUE => Some(1),
                _ => module.as_i64(value).map(|int| int as u64).or(module.is_zero(value).then_some(0)),
            };
            if bits <= 64
                && let Some(constant) = constant
            {
                for span in &mut spans {
                    span.inputs.push(Input::Constant(constant));
                }
                continue;
            }
            let homes = self.homes(value);
            let at_home = |span: &Span| {
                let near = homes[homes.partition_point(|home| home.code.end <= span.code.start)..].iter();
                let parts = near.map_while(|home| {
                    let inputs = span.inputs.iter().copied().chain([Input::At(home.place, bits)]).collect();
                    Some(Span { code: overlap(&span.code, &home.code)?, binding: span.binding, inputs })
                });
                parts.collect::<Vec<_>>()
            };
            spans = spans.iter().flat_map(at_home).collect();
        }
        spans
    }

    /// Passes make phis with no thought of records, so bindings to those are worked out here.
    fn follow_through_phis(&mut self, bindings: &mut Bindings, mut relevant: Vec<usize>) -> Vec<(Range<u32>, usize)> {
        for _ in 0..PHI_ROUNDS {
            let (bound, joined) = self.follow(bindings, &relevant);
            if joined.is_empty() {
                return bound;
            }
            relevant.splice(..0, bindings.len()..bindings.len() + joined.len());
            bindings.extend(joined);
            relevant.sort_by_key(|&index| self.positions[bindings[index].before]);
        }
        self.follow(bindings, &relevant).0
    }

    /// A binding to a phi of `block` that receives, along each edge, just what the variable is bound to there.
    fn join(&mut self, block: BlockId, bindings: &[Binding], own: &FxHashMap<BlockId, &[usize]>) -> Option<Binding> {
        let function = self.function;
        function.phis(block).find_map(|phi| {
            self.budget = self.budget.checked_sub(1)?;
            let mut model: Option<&Binding> = None;
            for (value, from) in function.incoming(phi) {
                self.budget = self.budget.saturating_sub(1);
                let Flow::Bound(index) = own.get(&from).map_or(self.flows[from], |own| Flow::Bound(own[own.len() - 1]))
                else {
                    // Along this edge the variable has not been set at all, or else it is in doubt.
                    if self.flows[from] != Flow::Unreached {
                        return None;
                    }
                    continue;
                };
                let binding = &bindings[index];
                let first = *model.get_or_insert(binding);
                if binding.values[..] != [value] || first.formula != binding.formula {
                    return None;
                }
            }
            Some(Binding { before: function.first(block)?, values: smallvec![phi.into()], ..model?.clone() })
        })
    }

    /// The code in which each of the `relevant` bindings is the one in force, and new bindings for where they meet.
    fn follow(&mut self, bindings: &[Binding], relevant: &[usize]) -> (Vec<(Range<u32>, usize)>, Vec<Binding>) {
        let function = self.function;
        if self.runs.is_empty() {
            self.index_blocks();
        }
        let block_of = |index: usize| function.block_of(bindings[index].before).unwrap_or(function.entry());
        let own: FxHashMap<_, _> =
            relevant.chunk_by(|&a, &b| block_of(a) == block_of(b)).map(|own| (block_of(own[0]), own)).collect();
        let is_same =
            |a: usize, b: usize| bindings[a].values == bindings[b].values && bindings[a].formula == bindings[b].formula;

        let mut pending: Vec<_> = relevant
            .chunk_by(|&a, &b| block_of(a) == block_of(b))
            .map(|own| (block_of(own[0]), Flow::Bound(own[own.len() - 1])))
            .collect();
        let mut bound = Vec::new();
        for &(block, _) in &pending {
            let starts = own[&block].iter().map(|&index| self.offset(block, Some(bindings[index].before)));
            let ends = starts.clone().skip(1).chain([self.offset(block, None)]);
            bound.extend(starts.zip(ends).map(|(start, end)| start..end).zip(own[&block].iter().copied()));
        }
        let mut reached = Vec::new();
        while let Some((block, flow)) = pending.pop()
            && self.budget > 0
        {
            for next in function.successors(block) {
                self.budget = self.budget.saturating_sub(1);
                let met = match (self.flows[next], flow) {
                    (Flow::Unreached, _) => flow,
                    (Flow::Bound(old), Flow::Bound(new)) if is_same(old, new) => continue,
                    (Flow::Mixed, _) => continue,
                    _ => Flow::Mixed,
                };
                reached.extend((self.flows[next] == Flow::Unreached).then_some(next));
                self.flows[next] = met;
                pending.extend((!own.contains_key(&next)).then_some((next, met)));
            }
        }
        let is_rebound =
            |block| own.get(&block).is_some_and(|own| Some(bindings[own[0]].before) == function.first(block));
        let mixed: Vec<_> =
            reached.iter().copied().filter(|&block| self.flows[block] == Flow::Mixed && !is_rebound(block)).collect();
        let joined = mixed.into_iter().filter_map(|block| self.join(block, bindings, &own)).collect();
        for block in reached {
            if let (Flow::Bound(index), 1..) = (std::mem::replace(&mut self.flows[block], Flow::Unreached), self.budget)
            {
                let end = self.offset(block, own.get(&block).map(|own| bindings[own[0]].before));
                bound.push((self.offset(block, function.first(block))..end, index));
            }
        }
        // The prologue counts as part of what stands at the very start.
        let start = self.offset(function.entry(), function.first(function.entry()));
        for (code, _) in bound.iter_mut().filter(|(code, _)| code.start == start && !code.is_empty()) {
            code.start = if self.runs[function.entry()].start == 0 { 0 } else { start };
        }
        (bound, joined)
    }

    fn index_blocks(&mut self) {
        let function = self.function;
        self.positions.reset(function.inst_capacity(), 0);
        for (id, position) in function.all_insts().zip(0..) {
            self.positions[id] = position;
        }
        self.flows.reset(function.block_capacity(), Flow::Unreached);
        self.runs.reset(function.block_capacity(), 0..0);
        let block_of = |&(_, origin): &(u32, Option<InstId>)| function.block_of(origin?);
        let mut start = 0;
        for run in self.map.origins.chunk_by(|a, b| block_of(a) == block_of(b)) {
            // Other code may be made for a block's terminator, and be put anywhere.
            let rank = |run: &[(u32, Option<InstId>)]| run.first().and_then(|first| Some(self.positions[first.1?]));
            if let Some(block) = block_of(&run[0])
                && rank(&self.map.origins[self.runs[block].clone()]).is_none_or(|known| rank(run) < Some(known))
            {
                self.runs[block] = start..start + run.len();
            }
            start += run.len();
        }
    }

    /// Where in a block's code an instruction's own would start. `None` stands for the block's end.
    fn offset(&self, block: BlockId, before: Option<InstId>) -> u32 {
        let (origins, run) = (&self.map.origins, self.runs[block].clone());
        let position = before.map_or(u32::MAX, |id| self.positions[id]);
        let earlier =
            origins[run.clone()].partition_point(|origin| origin.1.is_some_and(|id| self.positions[id] < position));
        origins.get(run.start + earlier).map_or(self.map.size, |origin| origin.0)
    }
}

/// One location from those of a variable's fragments, which are in order.
fn assemble<'s>(bindings: &[Binding], spans: impl Iterator<Item = &'s Span>) -> Option<Expression> {
    let (mut expression, mut reached) = (Expression::default(), None);
    for span in spans {
        let Binding { formula, is_address, .. } = &bindings[span.binding];
        let Some(bits) = &formula.fragment else {
            return formula.locate(&span.inputs, *is_address, &mut expression).map(|()| expression);
        };
        let (mut longer, Some(gap)) = (expression.clone(), bits.start.checked_sub(reached.unwrap_or(0))) else {
            continue;
        };
        if gap > 0 {
            longer.piece(gap);
        }
        if formula.locate(&span.inputs, *is_address, &mut longer).is_some() {
            longer.piece(bits.end - bits.start);
            (expression, reached) = (longer, Some(bits.end));
        }
    }
    reached.map(|_| expression)
}
