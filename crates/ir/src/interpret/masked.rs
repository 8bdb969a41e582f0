//! The intrinsics that access some lanes of a vector. A lane that is masked off touches no memory.

use super::Interpreter;
use super::bytes::Codec;
use super::execute::Frame;
use super::memory::{Manner, Pointer};
use super::stop::Exit;
use crate::{InstId, MdKind, Type, Value};

impl Interpreter<'_> {
    /// `llvm.masked.load`, or `llvm.masked.gather` if `source` is a vector of pointers.
    pub(super) fn masked_load(
        &mut self,
        frame: &Frame<'_>,
        id: InstId,
        source: Value,
        mask: Value,
        fallback: Value,
    ) -> Result<Value, Exit> {
        let (module, ty) = (self.module, frame.f[id].ty);
        let (element, tag) = (module.types.scalar(ty), frame.f.notes.attachment(id, MdKind::TBAA));
        let mut lanes = Vec::new();
        for (lane, pointer) in (0..).zip(self.lane_pointers(source, mask, element)?) {
            lanes.push(match pointer {
                Some(pointer) => {
                    let manner = Manner { tag, may_be_speculative: tag.is_none(), ..Manner::default() };
                    let bytes = self.memory.read(pointer, module.types.store_size(element), manner)?;
                    self.decode(frame, element, &bytes)?.0
                }
                None => module.element(fallback, lane).ok_or(Exit::Unsupported)?,
            });
        }
        Ok(module.aggregate(ty, &lanes))
    }

    /// `llvm.masked.store`, or `llvm.masked.scatter` if `target` is a vector of pointers.
    pub(super) fn masked_store(
        &mut self,
        frame: &Frame<'_>,
        id: InstId,
        vector: Value,
        target: Value,
        mask: Value,
    ) -> Result<(), Exit> {
        let module = self.module;
        let element = module.types.scalar(module.type_of(vector));
        let manner = Manner { tag: frame.f.notes.attachment(id, MdKind::TBAA), ..Manner::default() };
        for (lane, pointer) in (0..).zip(self.lane_pointers(target, mask, element)?) {
            let Some(pointer) = pointer else { continue };
            let value = module.element(vector, lane).ok_or(Exit::Unsupported)?;
            let bytes = Codec::new(module, frame.folder).encode(value).ok_or(Exit::Unsupported)?;
            self.memory.write(pointer, &bytes, manner)?;
        }
        Ok(())
    }

    /// The address of each lane that the mask lets through.
    fn lane_pointers(&self, address: Value, mask: Value, element: Type) -> Result<Vec<Option<Pointer>>, Exit> {
        let (module, mask) = (self.module, self.defined(mask)?);
        if module.types.bits(element).is_some_and(|bits| bits % 8 != 0) {
            return Err(Exit::Unsupported);
        }
        let mut pointers = Vec::new();
        for lane in 0..module.types.element_count(module.type_of(mask)).ok_or(Exit::Unsupported)? {
            pointers.push(if module.element(mask, lane) != Some(Value::TRUE) {
                None
            } else if module.type_of(address).is_vector() {
                Some(self.pointer(module.element(address, lane).ok_or(Exit::Unsupported)?)?)
            } else {
                Some(self.pointer(address)?.offset_by(module, (lane * module.types.store_size(element)) as i64))
            });
        }
        Ok(pointers)
    }
}
