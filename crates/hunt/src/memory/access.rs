//! Loads, stores, copies and fills.

use super::Generator;
use super::model::{Action, Content, Need, Span};
use super::pointer::Pointer;
use super::types::{AccessType, Tag};

/// Some bytes, and the type under which they are accessed.
#[derive(Clone)]
pub struct Place {
    pub base: Pointer,
    pub offset: u32,
    pub ty: AccessType,
}

impl Place {
    pub fn span(&self, run: usize) -> Span {
        self.part(run, 0, self.ty.size())
    }

    fn part(&self, run: usize, offset: u32, size: u32) -> Span {
        self.base.at[run].plus(self.offset + offset).span(size)
    }
}

fn tag_text(tag: Option<Tag>) -> String {
    tag.map(|tag| tag.to_string()).unwrap_or_default()
}

impl Generator {
    /// Often one that was accessed before, under the same type or another.
    pub(super) fn place(&mut self) -> Option<Place> {
        let ty = self.access_types[self.rng.usize(..self.access_types.len())];
        let known = self.body.scope.places.len();
        if known > 0 && self.one_in(2) {
            let index = self.recent(known);
            let place = self.body.scope.places[index].clone();
            let fits = place.offset + ty.size() <= place.base.room;
            return Some(if fits && self.one_in(2) { Place { ty, ..place } } else { place });
        }
        let base = self.pointer(ty.size())?;
        Some(Place { offset: self.offset_in(&base, ty.size()), base, ty })
    }

    /// The pointer operand and the alignment of an access.
    pub(super) fn address(&mut self, place: &Place) -> String {
        let pointer = self.part_of(&place.base, place.offset, place.ty.size());
        self.body.scope.places.push(place.clone());
        format!("ptr {}, align {}", pointer.name, if self.one_in(8) { 1 } else { pointer.align })
    }

    fn volatility(&mut self) -> &'static str {
        let is_volatile = self.one_in(24);
        self.body.effects.is_unbounded |= is_volatile;
        if is_volatile { "volatile " } else { "" }
    }

    fn any_tag(&mut self, ty: AccessType) -> Option<Tag> {
        if !self.has_tags || self.one_in(10) { None } else { Some(self.pick(ty.tags())) }
    }

    /// Something to store that is not a pointer. Half of them have been stored or loaded before.
    fn value(&mut self, ty: AccessType) -> String {
        let reuses = self.one_in(2);
        if let Some((_, name)) = self.body.scope.values.iter().rfind(|(known, _)| reuses && *known == ty) {
            return name.clone();
        }
        let name = match ty {
            AccessType::Int(1) if self.one_in(3) => self.rng.bool().to_string(),
            AccessType::Int(2..) if self.one_in(3) => self.pick(&[0, 0, 1, -1, 7, -10]).to_string(),
            AccessType::Int(width) => {
                let (source, addend) = (self.pick(&["%data", "%data", "%sum"]), self.rng.u32(..));
                let word = if source == "%sum" { self.define("load i64, ptr %sum, align 8") } else { source.into() };
                let word = self.define(format_args!("add i64 {word}, {addend}"));
                match width {
                    ..64 => self.define(format_args!("trunc i64 {word} to {ty}")),
                    64 => word,
                    _ => self.define(format_args!("sext i64 {word} to {ty}")),
                }
            }
            AccessType::Float | AccessType::Double => {
                let number = self.value(AccessType::Int(16));
                self.define(format_args!("sitofp i16 {number} to {ty}"))
            }
            AccessType::Vector(lanes) => self.vector(lanes, None),
            AccessType::Padded => {
                let (first, second) = (self.value(AccessType::Int(16)), self.value(AccessType::Int(32)));
                let half = self.define(format_args!("insertvalue {ty} poison, i16 {first}, 0"));
                self.define(format_args!("insertvalue {ty} {half}, i32 {second}, 1"))
            }
            AccessType::Pointer(_) => unreachable!("a pointer is chosen together with its place"),
        };
        self.body.scope.values.push((ty, name.clone()));
        name
    }

    fn vector(&mut self, lanes: u32, poison_lane: Option<u32>) -> String {
        let mut lane =
            |index| if poison_lane == Some(index) { "poison".to_owned() } else { self.rng.i32(..).to_string() };
        let parts: Vec<_> = (0..lanes).map(|index| format!("i32 {}", lane(index))).collect();
        let (constant, index) = (format!("<{}>", parts.join(", ")), self.rng.u32(..lanes));
        if poison_lane == Some(index) || self.one_in(2) {
            return constant;
        }
        let element = self.value(AccessType::Int(32));
        self.define(format_args!("insertelement <{lanes} x i32> {constant}, i32 {element}, i32 {index}"))
    }

    pub(super) fn store(&mut self) -> bool {
        self.place().is_some_and(|place| self.store_to(&place))
    }

    pub(super) fn store_to(&mut self, place: &Place) -> bool {
        if !self.model.allows(|run| Action::Claim(place.span(run))) {
            return false;
        }
        match place.ty {
            AccessType::Pointer(_) => {
                let Some(pointer) = self.steady_pointer(1) else { return false };
                self.write(place, &pointer.name, Content::Address { stored: self.stored.len(), part: 0 });
                self.stored.push(pointer);
            }
            AccessType::Vector(lanes) if self.one_in(2) => {
                let lane = self.rng.u32(..lanes);
                let value = self.vector(lanes, Some(lane));
                let tag = self.write(place, &value, Content::Data);
                self.leave_hole(place, 4 * lane..4 * lane + 4, Content::Poison, tag);
            }
            _ => {
                let value = self.value(place.ty);
                self.write_data(place, &value);
            }
        }
        true
    }

    /// Stores the same value twice, or what has just been loaded, which changes at most the type of the bytes.
    pub(super) fn store_again(&mut self) -> bool {
        let Some(place) = self.place() else { return false };
        if matches!(place.ty, AccessType::Pointer(_)) || !self.model.allows(|run| Action::Claim(place.span(run))) {
            return false;
        }
        let value = if self.one_in(2) && matches!(place.ty, AccessType::Int(_)) {
            let Some(text) = self.load_text(&place, data_of(place.ty)) else { return false };
            self.define(text)
        } else {
            let value = self.value(place.ty);
            self.write_data(&place, &value);
            value
        };
        self.write_data(&place, &value);
        if self.one_in(2) {
            self.load_from(&place);
        }
        true
    }

    /// Stores to one place twice, with types and pointers that seem to have nothing in common.
    pub(super) fn recycle(&mut self, counter: &str) -> bool {
        let Some(first) = self.place() else { return false };
        let ty = self.access_types[self.rng.usize(..self.access_types.len())];
        if first.offset + ty.size() > first.base.room || !self.store_to(&first) {
            return false;
        }
        let second = Place { base: self.disguised(&first.base, counter), offset: first.offset, ty };
        self.store_to(&second)
    }

    fn write_data(&mut self, place: &Place, value: &str) {
        let tag = self.write(place, value, data_of(place.ty));
        if place.ty == AccessType::Padded {
            self.leave_hole(place, 2..4, Content::Undef, tag);
        }
    }

    fn write(&mut self, place: &Place, value: &str, content: Content) -> Option<Tag> {
        let (tag, volatility, address) = (self.any_tag(place.ty), self.volatility(), self.address(place));
        let is_volatile = !volatility.is_empty();
        self.model.perform(self.model.active, |run| Action::Write { to: place.span(run), content, tag, is_volatile });
        self.line(format_args!("store {volatility}{} {value}, {address}{}", place.ty, tag_text(tag)));
        tag
    }

    fn leave_hole(&mut self, place: &Place, hole: std::ops::Range<u32>, content: Content, tag: Option<Tag>) {
        let to = |run| place.part(run, hole.start, hole.end - hole.start);
        self.model.perform(self.model.active, |run| Action::Write { to: to(run), content, tag, is_volatile: false });
    }

    pub(super) fn load(&mut self) -> bool {
        self.place().is_some_and(|place| self.load_from(&place))
    }

    /// A load that finds `content`, under a tag that every run allows.
    pub(super) fn load_text(&mut self, place: &Place, content: Content) -> Option<String> {
        self.load_text_for(place, Need::Exactly(content))
    }

    fn load_text_for(&mut self, place: &Place, need: Need) -> Option<String> {
        let read = |tag| move |run| Action::Read { from: place.span(run), need, tag };
        let mut tags = vec![self.any_tag(place.ty)];
        if self.has_tags {
            tags.extend(place.ty.tags().iter().copied().map(Some).chain([Some(Tag::CHAR)]));
        }
        let tag = tags.into_iter().find(|&tag| self.model.attempt(read(tag)))?;
        let (volatility, address) = (self.volatility(), self.address(place));
        Some(format!("load {volatility}{}, {address}{}", place.ty, tag_text(tag)))
    }

    /// Loads a place and observes what it holds.
    pub(super) fn load_from(&mut self, place: &Place) -> bool {
        let ty = place.ty;
        match ty {
            AccessType::Int(width) => {
                let Some(text) = self.load_text(place, data_of(ty)) else { return false };
                let promise = self.pick(&["", "", ", !noundef !{}"]);
                let value = self.define(format_args!("{text}{promise}"));
                self.observe(width, &value);
                self.body.scope.values.push((ty, value));
            }
            AccessType::Float | AccessType::Double => {
                let Some(text) = self.load_text(place, Content::Data) else { return false };
                // The bits of a NaN are the target's choice.
                let value = self.define(text);
                let is_nan = self.define(format_args!("fcmp uno {ty} {value}, 0.0"));
                let number = self.define(format_args!("select i1 {is_nan}, {ty} 0.0, {ty} {value}"));
                let bits = self.define(format_args!("bitcast {ty} {number} to i{}", 8 * ty.size()));
                self.observe(8 * ty.size(), &bits);
            }
            AccessType::Vector(_) | AccessType::Padded => {
                let index = if ty == AccessType::Padded { 1 } else { self.rng.u32(..ty.size() / 4) };
                let need = Need::Exactly(Content::Data);
                if !self.model.attempt(|run| Action::Read { from: place.part(run, 4 * index, 4), need, tag: None }) {
                    return false;
                }
                let Some(text) = self.load_text_for(place, Need::DataOrPoison) else { return false };
                let whole = self.define(text);
                let part = if ty == AccessType::Padded {
                    self.define(format_args!("extractvalue {ty} {whole}, {index}"))
                } else {
                    self.define(format_args!("extractelement {ty} {whole}, i32 {index}"))
                };
                self.observe(32, &part);
            }
            AccessType::Pointer(_) => return self.load_pointer(place),
        }
        true
    }

    fn load_pointer(&mut self, place: &Place) -> bool {
        let Some(run) = self.model.active.iter().next() else { return false };
        let Some([first, ..]) = self.model.runs[run].bytes(place.span(run)) else { return false };
        let content @ Content::Address { stored, .. } = first.content else { return false };
        let pointer = self.stored[stored].clone();
        if !self.model.attempt(|run| Action::Reach(pointer.span(run))) {
            return false;
        }
        let Some(text) = self.load_text(place, content) else { return false };
        let aligned = format!(", !nonnull !{{}}, !align !{{i64 {}}}, !noundef !{{}}", pointer.align);
        let promises = self.pick(&["", ", !nonnull !{}", &aligned]);
        let name = self.define(format_args!("{text}{promises}"));
        self.body.effects.names_global = true;
        self.body.scope.pointers.push(Pointer { name, ..pointer });
        true
    }

    /// Observes a few places in an object.
    pub(super) fn inspect(&mut self, object: &Pointer) {
        let mut wanted = self.rng.u32(1..=3);
        for _ in 0..8 {
            let ty = self.access_types[self.rng.usize(..self.access_types.len())];
            if wanted == 0 || ty.size() > object.room {
                continue;
            }
            let place = Place { base: object.clone(), offset: self.offset_in(object, ty.size()), ty };
            wanted -= u32::from(self.load_from(&place));
        }
    }

    /// Gives most of an object a value, without a call.
    pub(super) fn fill(&mut self, object: &Pointer) {
        match self.rng.u32(..3) {
            0 if self.copy_to(object) => {}
            1 if object.room <= 40 => {
                let mut offset = 0;
                while offset < object.room {
                    let ty = self.access_types[self.rng.usize(..self.access_types.len())];
                    let fits = offset + ty.size() <= object.room && (!ty.is_narrow() || self.one_in(2));
                    let place = Place { base: object.clone(), offset, ty: if fits { ty } else { AccessType::Int(8) } };
                    self.store_to(&place);
                    offset += place.ty.size();
                }
            }
            _ => {
                self.set_bytes(object);
            }
        }
    }

    /// A whole record, or else some bytes of an object.
    fn block(&mut self) -> Option<Pointer> {
        let size = if self.one_in(3) { self.pick(&[1, 2, 3, 4, 8, 12, 16, 20]) } else { self.record_size };
        self.block_of(size)
    }

    pub(super) fn block_of(&mut self, size: u32) -> Option<Pointer> {
        let whole = self.pointer(size)?;
        let offset = self.offset_in(&whole, size);
        Some(self.part_of(&whole, offset, size))
    }

    pub(super) fn copy(&mut self) -> bool {
        self.block().is_some_and(|to| self.copy_to(&to))
    }

    pub(super) fn copy_to(&mut self, to: &Pointer) -> bool {
        (0..3).any(|_| self.block_of(to.room).is_some_and(|from| from.name != to.name && self.copy_between(to, &from)))
    }

    /// Fills `to` from the start of `from`.
    pub(super) fn copy_between(&mut self, to: &Pointer, from: &Pointer) -> bool {
        let copy =
            |may_overlap| move |run| Action::Copy { to: to.span(run), from: from.at[run].span(to.room), may_overlap };
        let stem = if !self.one_in(10) && self.model.attempt(copy(false)) {
            "memcpy"
        } else if self.model.attempt(copy(true)) {
            "memmove"
        } else {
            return false;
        };
        self.declare(format_args!("void @llvm.{stem}.p0.p0.i64(ptr, ptr, i64, i1)"));
        let [target, source] = [to, from].map(|pointer| format!("ptr align {} {}", pointer.align, pointer.name));
        let size = self.length(to.room);
        self.line(format_args!("call void @llvm.{stem}.p0.p0.i64({target}, {source}, i64 {size}, i1 false)"));
        true
    }

    pub(super) fn set(&mut self) -> bool {
        self.block().is_some_and(|to| self.set_bytes(&to))
    }

    fn set_bytes(&mut self, to: &Pointer) -> bool {
        let write = |run| Action::Write { to: to.span(run), content: Content::Data, tag: None, is_volatile: false };
        if !self.model.attempt(write) {
            return false;
        }
        self.declare("void @llvm.memset.p0.i64(ptr, i8, i64, i1)");
        let (byte, size) = (self.value(AccessType::Int(8)), self.length(to.room));
        let target = format!("ptr align {} {}", to.align, to.name);
        self.line(format_args!("call void @llvm.memset.p0.i64({target}, i8 {byte}, i64 {size}, i1 false)"));
        true
    }

    /// An `i64` that is seldom known only at run time.
    fn length(&mut self, size: u32) -> String {
        if !self.one_in(16) {
            return size.to_string();
        }
        let number = self.number([size; _]);
        self.define(format_args!("zext i32 {number} to i64"))
    }
}

/// What a store of a value leaves in memory.
fn data_of(ty: AccessType) -> Content {
    match ty {
        AccessType::Int(width @ ..8) => Content::Narrow(width),
        _ => Content::Data,
    }
}
