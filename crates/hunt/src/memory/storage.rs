//! Objects: stack slots, variable-length arrays, blocks of the heap and globals, and the statements that have one.

use super::Generator;
use super::model::{Action, Address, Content, ObjectId, RUNS, Runs};
use super::pointer::Pointer;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Storage {
    Slot,
    /// A slot with lifetime markers.
    MarkedSlot,
    Array,
    Heap,
}

/// An object that is alive.
pub struct Local {
    pub pointer: Pointer,
    object: ObjectId,
    /// The runs in which it was made.
    runs: Runs,
    /// The instruction that ends its life.
    ending: Option<String>,
}

impl Generator {
    pub(super) fn global(&mut self) {
        let (room, is_constant) = (self.record_size, self.one_in(3));
        let (name, linkage) = (self.fresh(&format!("@global{}_", self.seed)), self.pick(&["", "internal "]));
        // A variable starts as undef, since native runs share it.
        let (definition, content) = if is_constant {
            let bytes: String = (0..room).map(|_| format!("\\{:02X}", self.rng.u8(..))).collect();
            (format!("constant [{room} x i8] c\"{bytes}\""), Content::Data)
        } else {
            (format!("global [{room} x i8] undef"), Content::Undef)
        };
        self.definitions += &format!("{name} = {linkage}{definition}, align 8\n");
        let object = self.model.declare(room, is_constant);
        self.model.perform(Runs::ALL, |_| Action::Create(object, content));
        self.globals.push(Pointer { name, room, align: 8, at: [Address::start_of(object); RUNS] });
    }

    /// A type of so many bytes. It says nothing of how they will be accessed, as with a union.
    pub(super) fn record_type(&mut self, size: u32) -> String {
        match self.rng.u32(..6) {
            0 => format!("[{} x i32]", size / 4),
            1 if size >= 16 => format!("{{ double, i32, float, [{} x i8] }}", size - 16),
            2 if size.is_power_of_two() && size <= 16 => format!("<{} x i32>", size / 4),
            3 if size == 8 => "i64".to_owned(),
            _ => format!("[{size} x i8]"),
        }
    }

    fn any_storage(&mut self) -> Storage {
        use Storage::*;
        self.pick(&[Slot, MarkedSlot, MarkedSlot, MarkedSlot, Array, Heap])
    }

    pub(super) fn create(&mut self, storage: Storage, room: u32) -> Local {
        let (object, mut content) = (self.model.declare(room, false), Content::Undef);
        let (name, align) = (self.fresh("%object"), self.pick(&[8, 8, 8, 16, 4]).min(2 * self.pointer_size));
        let mut ending = None;
        match storage {
            Storage::Slot | Storage::MarkedSlot => {
                let ty = self.record_type(room);
                self.body.allocas += &format!("  {name} = alloca {ty}, align {align}\n");
                if storage == Storage::MarkedSlot {
                    self.declare("void @llvm.lifetime.start.p0(ptr)");
                    self.declare("void @llvm.lifetime.end.p0(ptr)");
                    self.line(format_args!("call void @llvm.lifetime.start.p0(ptr {name})"));
                    ending = Some(format!("call void @llvm.lifetime.end.p0(ptr {name})"));
                }
            }
            Storage::Array => {
                self.declare("ptr @llvm.stacksave.p0()");
                self.declare("void @llvm.stackrestore.p0(ptr)");
                let count = if self.one_in(5) { (room / 4).to_string() } else { self.number([room / 4; RUNS]) };
                let saved = self.define("call ptr @llvm.stacksave.p0()");
                self.line(format_args!("{name} = alloca i32, i32 {count}, align {align}"));
                ending = Some(format!("call void @llvm.stackrestore.p0(ptr {saved})"));
            }
            Storage::Heap => {
                let size_t = format!("i{}", 8 * self.pointer_size);
                self.declare(format_args!("noalias ptr @malloc({size_t}) nounwind"));
                self.declare(format_args!("noalias ptr @calloc({size_t}, {size_t}) nounwind"));
                self.declare("void @free(ptr captures(none)) nounwind");
                if self.one_in(4) {
                    self.line(format_args!("{name} = call noalias ptr @calloc({size_t} 1, {size_t} {room})"));
                    content = Content::Data;
                } else {
                    self.line(format_args!("{name} = call noalias ptr @malloc({size_t} {room})"));
                }
                ending = Some(format!("call void @free(ptr {name})"));
            }
        }
        if storage == Storage::Heap {
            self.body.effects.is_unbounded = true;
        } else {
            self.body.slots.push(object);
        }
        let runs = self.model.active;
        self.model.perform(runs, |_| Action::Create(object, content));
        Local { pointer: Pointer { name, room, align, at: [Address::start_of(object); RUNS] }, object, runs, ending }
    }

    /// A run that has left by an exception or a jump misses the instruction, but never uses the object again either.
    pub(super) fn release(&mut self, local: Local) {
        if let Some(ending) = local.ending {
            self.line(ending);
        }
        self.model.perform(local.runs, |_| Action::Release(local.object));
    }

    /// Gives an object its first value.
    pub(super) fn initialize(&mut self, object: &Pointer) {
        if self.budget > 0 && self.one_in(3) {
            self.call_to_fill(object);
        } else {
            self.fill(object);
        }
    }

    /// `{ T x = …; … }`
    pub(super) fn local(&mut self) -> bool {
        let size = if self.one_in(5) { self.pick(&[4, 8, 16, 48]) } else { self.record_size };
        let storage = self.any_storage();
        let local = self.create(storage, size);
        self.scoped(|this| {
            if !this.one_in(8) {
                this.initialize(&local.pointer);
            }
            this.body.scope.pointers.push(local.pointer.clone());
            this.statements(1..=5);
            if this.one_in(2) {
                this.inspect(&local.pointer);
            }
        });
        self.release(local);
        true
    }

    /// Where a whole record is to go. A function's own result is the likeliest.
    pub(super) fn destination(&mut self) -> Option<Pointer> {
        match self.body.result.clone() {
            Some(result) if !self.one_in(3) => Some(result),
            _ => self.block_of(self.record_size),
        }
    }

    /// `T kept; { T source = …; kept = source; } …; destination = kept;`
    pub(super) fn relay(&mut self) -> bool {
        let (outer, inner) = (self.pick(&[Storage::Slot, Storage::MarkedSlot]), self.any_storage());
        let kept = self.create(outer, self.record_size);
        let source = self.create(inner, self.record_size);
        self.scoped(|this| {
            this.initialize(&source.pointer);
            this.copy_between(&kept.pointer, &source.pointer);
            this.body.scope.pointers.push(source.pointer.clone());
            this.statements(0..=1);
        });
        self.release(source);
        self.statements(0..=2);
        if let Some(destination) = self.destination() {
            self.copy_between(&destination, &kept.pointer);
        }
        self.release(kept);
        true
    }

    /// `{ T draft = original; …; destination = draft; }`
    pub(super) fn edit_copy(&mut self) -> bool {
        let Some(original) = self.pointer(self.record_size) else { return false };
        let draft = self.create(Storage::MarkedSlot, self.record_size);
        self.copy_between(&draft.pointer, &original);
        self.scoped(|this| {
            this.body.scope.pointers.push(draft.pointer.clone());
            if this.one_in(2) {
                this.call_to_fill(&draft.pointer);
            }
            this.statements(0..=3);
        });
        if self.one_in(2)
            && let Some(destination) = self.destination()
        {
            self.copy_between(&destination, &draft.pointer);
        }
        self.release(draft);
        true
    }
}
