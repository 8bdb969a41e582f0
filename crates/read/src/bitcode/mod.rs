//! The bitcode reader.
//!
//! The skeleton is read in one pass, which steps over each function's block and notes where it is. Metadata is only
//! indexed, and a node is decoded when something that is kept refers to it. Every number in the input is checked before
//! it is used as an index or a size; whether the instructions make sense is left to the verifier.

mod attributes;
mod body;
pub mod codes;
mod constants;
mod globals;
mod instruction;
mod metadata;
mod operators;
mod record;
mod short;
mod skeleton;
mod stream;
mod typed_pointers;
mod types;
mod values;

use ir::verify::Census;
use ir::{AttrListId, BlockId, Function, GlobalId, Id, IdVec, MdKind, Module, SyncScope};

pub use self::body::Scratch;
use self::codes::{MAGIC, block, identification, version, wrapper};
use self::record::{Fields, text};
use self::stream::{Header, Stream};
use crate::{Detail, Diagnostic};

/// The newest release whose records are all known here.
const NEWEST_LLVM: u32 = 22;

/// Why reading stopped. It is one word, so that a `Result` stays in registers.
#[derive(Debug)]
struct Fault(Box<Diagnostic>);

type Result<T> = std::result::Result<T, Fault>;

impl Fault {
    #[cold]
    fn new(message: impl Into<String>) -> Self {
        Self(Box::new(Diagnostic::new(message)))
    }

    #[cold]
    fn damaged(what: &str) -> Self {
        Self::new(format!("damaged bitcode: {what}"))
    }

    /// A code that a later LLVM may have given a meaning.
    #[cold]
    fn unknown(what: &str, code: impl Into<u64>) -> Self {
        Self::new(format!("unknown {what} in bitcode (code {})", code.into()))
    }

    /// Names the producer, since its age is the likeliest cause if the file is not damaged.
    fn blame(self, producer: &str) -> Vec<Diagnostic> {
        let mut diagnostic = *self.0;
        let major = producer.strip_prefix("LLVM").and_then(|version| version.split('.').next()?.parse::<u32>().ok());
        let producer = producer.escape_debug();
        if major > Some(NEWEST_LLVM) {
            let cause = diagnostic.message;
            diagnostic.message = format!("bitcode from {producer} is too new (LLVM {NEWEST_LLVM} is known): {cause}");
        } else if producer.clone().next().is_some() {
            diagnostic.notes.push(format!("the file was written by {producer}"));
        }
        vec![diagnostic]
    }
}

pub fn is_bitcode(input: &[u8]) -> bool {
    input.starts_with(MAGIC) || input.starts_with(wrapper::MAGIC)
}

/// What the skeleton leaves behind for reading bodies: where they are, and what the file's numbers stand for.
pub struct Bodies<'a> {
    stream: Stream<'a>,
    /// Empty before LLVM 3.8.
    producer: String,
    /// One of [`codes::version`], or 0.
    version: u64,
    /// Whether there is an `!llvm.dbg.cu` or a `Debug Info Version`. With neither, no body is searched for debug info.
    declares_debug_info: bool,
    types: types::TypeTable,
    values: values::ValueTable,
    attributes: Vec<AttrListId>,
    metadata: metadata::Index<'a>,
    metadata_kinds: rustc_hash::FxHashMap<u64, MdKind>,
    bundle_tags: Vec<Vec<u8>>,
    sync_scopes: Vec<SyncScope>,
    /// Each body's block, and the id of its function's type.
    blocks: IdVec<GlobalId, Option<(Header, u64)>>,
}

pub fn open<'a>(
    input: &'a [u8],
    detail: Detail,
    warnings: &mut Vec<Diagnostic>,
) -> std::result::Result<(Module, Bodies<'a>), Vec<Diagnostic>> {
    let mut bodies = Bodies {
        stream: Stream::new(unwrap(input).map_err(|fault| fault.blame(""))?),
        producer: String::new(),
        version: 0,
        declares_debug_info: false,
        types: Default::default(),
        values: Default::default(),
        attributes: Vec::new(),
        metadata: Default::default(),
        metadata_kinds: Default::default(),
        bundle_tags: Vec::new(),
        sync_scopes: vec![SyncScope::SINGLE_THREAD, SyncScope::SYSTEM],
        blocks: IdVec::default(),
    };
    let module = bodies
        .find_module()
        .and_then(|(header, strings)| skeleton::read(&mut bodies, header, strings, detail, warnings));
    match module {
        Ok(module) => Ok((module, bodies)),
        Err(fault) => Err(fault.blame(&bodies.producer)),
    }
}

/// The bitcode inside a wrapper, or else the input itself.
fn unwrap(input: &[u8]) -> Result<&[u8]> {
    if !input.starts_with(wrapper::MAGIC) {
        return Ok(input);
    }
    let word = |index: usize| Some(u32::from_le_bytes(*input.as_chunks().0.get(index)?) as usize);
    let inner = word(wrapper::OFFSET_WORD)
        .zip(word(wrapper::SIZE_WORD))
        .and_then(|(start, length)| input.get(start..)?.get(..length));
    inner.filter(|inner| inner.starts_with(MAGIC)).ok_or_else(|| Fault::damaged("its wrapper holds no bitcode"))
}

impl<'a> Bodies<'a> {
    /// Finds the module's block and its string table, and notes the producer.
    fn find_module(&mut self) -> Result<(Header, &'a [u8])> {
        let (mut module, mut strings, mut fields) = (None, &[][..], Vec::new());
        for header in self.stream.top_level() {
            let header = header?;
            let mut block = self.stream.enter(header);
            match header.id {
                block::MODULE if module.replace(header).is_some() => {
                    return Err(Fault::new("bitcode with several modules is not supported; link or split them first"));
                }
                block::STRINGS if block.next_record(&mut fields)?.is_some() => strings = block.blob(&fields)?,
                block::IDENTIFICATION => {
                    while let Some(code) = block.next_record(&mut fields)? {
                        match (code, &fields[..]) {
                            (identification::PRODUCER, _) => {
                                self.producer = String::from_utf8_lossy(&text(&fields)).into_owned()
                            }
                            (identification::EPOCH, &[epoch]) if epoch != 0 => {
                                return Err(Fault::unknown("epoch", epoch));
                            }
                            _ => {}
                        }
                    }
                }
                _ => {}
            }
        }
        Ok((module.ok_or_else(|| Fault::damaged("the file holds no module"))?, strings))
    }

    pub fn read(
        &self,
        module: &Module,
        id: GlobalId,
        detail: Detail,
        scratch: &mut Scratch,
        function: &mut Function,
        census: &mut Census,
    ) -> std::result::Result<(), Vec<Diagnostic>> {
        body::read(self, module, id, detail, scratch, function, census).map_err(|fault| fault.blame(&self.producer))
    }

    pub fn bytes(&self, id: GlobalId) -> usize {
        self.blocks.at(id).copied().flatten().map_or(0, |(header, _)| header.bytes())
    }

    fn block_of(&self, id: GlobalId) -> Result<(Header, u64)> {
        self.blocks.at(id).copied().flatten().ok_or_else(|| Fault::damaged("a function lacks its body"))
    }

    #[inline]
    fn predates_llvm_5(&self) -> bool {
        self.version < version::STRING_TABLE
    }

    /// Debug info from before LLVM 5 is laid out too differently to be carried over.
    fn keeps_debug_info(&self, detail: Detail) -> bool {
        !self.predates_llvm_5() && detail.metadata.debug_info && (self.declares_debug_info || detail.metadata.others)
    }

    /// The list of attributes with this number. They count from 1.
    #[inline]
    fn attribute_list(&self, number: u64) -> Result<AttrListId> {
        self.find_attribute_list(number).ok_or_else(|| record::missing("a list of attributes"))
    }

    #[inline]
    fn find_attribute_list(&self, number: u64) -> Option<AttrListId> {
        let Some(index) = number.checked_sub(1) else { return Some(AttrListId::EMPTY) };
        self.attributes.get(index as usize).copied()
    }

    /// Checks that each `blockaddress` names a block that exists, from the count that opens the function's body.
    fn check_block_addresses(&self, addresses: &[(GlobalId, BlockId)]) -> Result<()> {
        let mut fields = Vec::new();
        for &(function, block) in addresses {
            let first = self.stream.enter(self.block_of(function)?.0).next_record(&mut fields)?;
            if first != Some(codes::function::DECLARE_BLOCKS) || block.index() as u64 >= Fields(&fields).next()? {
                return Err(Fault::damaged("a blockaddress names a block that does not exist"));
            }
        }
        Ok(())
    }
}
