//! Directives: sections, symbols, data and alignment.

use emit::{Binding, Section, SectionId, SectionKind, Symbol, SymbolKind, Visibility};

use crate::passes::Assembler;
use crate::source::Cursor;
use crate::{Dialect, require};

/// The most bytes that one directive fills. More is not worth doing again in each pass.
const MAX_FILL: u64 = 1 << 16;

/// The kinds that sections have by their names.
const USUAL: [(&str, SectionKind); 9] = [
    (".text", SectionKind::Text),
    (".rodata", SectionKind::ReadOnly),
    (".data", SectionKind::Data),
    (".bss", SectionKind::Zeroed),
    (".init_array", SectionKind::Constructors(None)),
    (".fini_array", SectionKind::Destructors(None)),
    (".preinit_array", SectionKind::EarlyConstructors),
    (".tdata", SectionKind::ThreadData),
    (".tbss", SectionKind::ThreadZeroed),
];

impl<D: Dialect> Assembler<'_, D> {
    pub(crate) fn directive(&mut self, name: &str, cursor: &mut Cursor) -> Option<()> {
        if self.target.is_windows()
            && let Some(outcome) = self.coff_directive(name, cursor)
        {
            return outcome;
        }
        match name {
            ".text" | ".data" | ".bss" => self.enter_section(name, &mut Cursor::new(""))?,
            ".section" | ".pushsection" => {
                if name == ".pushsection" {
                    self.pushed.push(self.current);
                }
                self.enter_section(cursor.section_name()?, cursor)?;
            }
            ".popsection" => self.current = self.pushed.pop()?,
            ".previous" => self.current.reverse(),
            ".globl" | ".global" => self.mark(cursor, |symbol| {
                symbol.binding = if symbol.binding == Binding::Weak { Binding::Weak } else { Binding::Global }
            })?,
            ".weak" => self.mark(cursor, |symbol| symbol.binding = Binding::Weak)?,
            ".hidden" => self.mark(cursor, |symbol| symbol.visibility = Visibility::Hidden)?,
            ".protected" => self.mark(cursor, |symbol| symbol.visibility = Visibility::Protected)?,
            ".set" | ".equ" => self.assign(cursor.name_and_comma()?, cursor)?,
            ".type" => {
                let name = cursor.name_and_comma()?;
                require(cursor.eat("@") || cursor.eat("%"))?;
                let id = self.named(name);
                self.symbol(id).kind = match cursor.word()? {
                    "function" => SymbolKind::Function,
                    "object" => SymbolKind::Data,
                    _ => return None,
                };
            }
            ".size" => {
                let id = self.named(cursor.name_and_comma()?);
                self.symbol(id).size = self.number(cursor)? as u64;
            }
            ".byte" => self.data(cursor, 1)?,
            ".short" | ".hword" | ".value" | ".2byte" => self.data(cursor, 2)?,
            ".word" => self.data(cursor, D::WORD_BYTES)?,
            ".long" | ".int" | ".4byte" => self.data(cursor, 4)?,
            ".quad" | ".8byte" => self.data(cursor, 8)?,
            ".ascii" | ".asciz" | ".string" => list(cursor, |cursor| {
                self.emit(&cursor.string('"')?);
                self.emit(if name == ".ascii" { b"" } else { b"\0" });
                Some(())
            })?,
            ".zero" | ".skip" | ".space" => {
                let count = self.number(cursor)? as u64;
                let byte = if cursor.eat(",") { self.number(cursor)? } else { 0 };
                self.fill(count, byte as u8)?;
            }
            ".align" | ".balign" | ".p2align" => {
                let number = self.number(cursor)?;
                let is_power = name == ".p2align" || (name == ".align" && D::ALIGNS_BY_POWER);
                let align = if is_power { 1u64.checked_shl(number.try_into().ok()?)? } else { number as u64 };
                self.align(align, cursor)?;
            }
            _ if let Some(step) = name.strip_prefix(".cfi_") => self.unwind_directive(step, cursor)?,
            _ => D::directive(self, name, cursor)?,
        }
        Some(())
    }

    fn mark(&mut self, cursor: &mut Cursor, change: impl Fn(&mut Symbol)) -> Option<()> {
        list(cursor, |cursor| cursor.name().map(|name| self.named(name)).map(|id| change(self.symbol(id))))
    }

    pub fn data(&mut self, cursor: &mut Cursor, bytes: u8) -> Option<()> {
        list(cursor, |cursor| self.expression(cursor).and_then(|value| self.absolute(value, bytes, false)))
    }

    fn fill(&mut self, count: u64, byte: u8) -> Option<()> {
        require(count <= MAX_FILL)?;
        if byte == 0 {
            self.section().reserve(count, 1);
        } else {
            self.emit(&vec![byte; count as usize]);
        }
        Some(())
    }

    fn align(&mut self, align: u64, cursor: &mut Cursor) -> Option<()> {
        let mut optional = || match cursor.eat(",") && !cursor.starts_with(",") {
            true => self.number(cursor).map(Some),
            false => Some(None),
        };
        let (byte, most) = (optional()?, optional()?);
        require(align.is_power_of_two() && align <= MAX_FILL)?;
        let needed = self.offset().wrapping_neg() % align;
        let padding = if most.is_some_and(|most| needed > most as u64) { 0 } else { needed };
        let section = self.section();
        section.align = section.align.max(align);
        if section.kind == SectionKind::Text && D::pad_code(&mut section.bytes, padding as usize, byte) {
            return Some(());
        }
        self.fill(padding, byte.unwrap_or(0) as u8)
    }

    fn enter_section(&mut self, name: &str, cursor: &mut Cursor) -> Option<()> {
        if self.target.is_windows() {
            return self.enter_coff_section(name, cursor);
        }
        let has_prefix =
            |prefix: &str| name.strip_prefix(prefix).is_some_and(|rest| matches!(rest.get(..1), None | Some(".")));
        let usual = USUAL.iter().find(|(prefix, _)| has_prefix(prefix)).map(|&(_, kind)| kind);
        let mut flags = if cursor.eat(",") { Some(cursor.string('"')?) } else { None };
        if let Some(flags) = &mut flags {
            flags.sort_unstable();
        }
        let is_plain = !cursor.eat(",") || cursor.eat("@progbits") || cursor.eat("%progbits");
        let known = self.section_numbers.get(name).copied();
        let kind = match flags.as_deref() {
            None => known.map(|index| self.sections[index].kind).or(usual)?,
            Some(b"") if is_plain && name == ".note.GNU-stack" => SectionKind::Unloaded,
            _ if name.starts_with(".note") || name == ".eh_frame" || !is_plain => return None,
            Some(b"") => SectionKind::Unloaded,
            Some(b"a") => SectionKind::ReadOnly,
            Some(b"aw") => SectionKind::Data,
            Some(b"ax") => SectionKind::Text,
            _ => return None,
        };
        // Thread-local sections give their labels a type of their own.
        let is_thread_local = matches!(kind, SectionKind::ThreadData | SectionKind::ThreadZeroed);
        self.switch_to(name, name, kind)?;
        require(usual.is_none_or(|usual| usual == kind) && !is_thread_local)
    }

    /// Makes a section the current one. `key` tells it from others of its name.
    pub(crate) fn switch_to(&mut self, key: &str, name: &str, kind: SectionKind) -> Option<()> {
        let index = self.section_numbers.get(key).copied().unwrap_or_else(|| {
            self.section_numbers.insert(key.into(), self.sections.len());
            self.sections.push(Section::named(name, kind));
            self.sections.len() - 1
        });
        self.current = [SectionId(index as u32), self.current[0]];
        require(self.section().kind == kind)
    }
}

/// Parses items with commas between them.
pub fn list(cursor: &mut Cursor, mut item: impl FnMut(&mut Cursor) -> Option<()>) -> Option<()> {
    item(cursor)?;
    while cursor.eat(",") {
        item(cursor)?;
    }
    Some(())
}
