//! What a function's attributes and the settings ask of its code, on any target.

use std::str::FromStr;

use bstr::ByteSlice;
use ir::{Align, AttrKind, AttrSet};
use target::Architecture;

use crate::Settings;
use crate::frame::STACK_ALIGN;

#[derive(Clone, Copy)]
pub struct Policy {
    pub optimize: bool,
    /// Whether its size matters more than its speed.
    pub is_small: bool,
    /// What it asks for itself. One that is merely cold keeps a line for each call, and a layout that is good for speed.
    pub size: Size,
    pub frame_pointer: FramePointer,
    /// Whether the frame pointer's register is left alone even where it is not set up.
    pub reserves_frame_pointer: bool,
    /// Whether it leaves every register as it found it, whatever its convention.
    pub saves_all: bool,
    pub probes_stack: bool,
    /// What the prologue aligns the stack to, if the caller is not trusted to have done so.
    pub realigns_stack: Option<Align>,
    pub jump_tables: bool,
    pub tail_calls: bool,
    /// Whether the places in it that an indirect branch may go to are marked, and whether its start is.
    pub marks_landings: bool,
    pub marks_entry: bool,
    /// Whether it has an entry in the unwind table, even without debug info or a landing pad.
    pub unwinds: bool,
    /// How many `nop`s stand before its symbol and after it, which may be patched as the program runs.
    pub patch_before: u16,
    pub patch_after: u16,
    /// Whether it calls `__fentry__` before it has a frame.
    pub calls_fentry: bool,
    pub zeroing: Option<Zeroing>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Size {
    Any,
    Small,
    Smallest,
}

impl Size {
    /// A spill or a jump takes room however seldom it runs, so in small code every block counts at least once. This is the
    /// most that one counts.
    pub fn most_weight(self) -> Option<f32> {
        match self {
            Self::Any => None,
            Self::Small => Some(f32::MAX),
            Self::Smallest => Some(1.0),
        }
    }
}

/// Which of the registers that a caller does not count on are cleared on the way out.
#[derive(Clone, Copy)]
pub struct Zeroing {
    pub only_used: bool,
    pub only_general: bool,
    pub only_arguments: bool,
}

impl Zeroing {
    /// From a value of `"zero-call-used-regs"` other than `skip`.
    pub fn parse(value: &[u8]) -> Option<Self> {
        let (only_used, rest) = value
            .strip_prefix(b"used")
            .map(|rest| (true, rest))
            .or(value.strip_prefix(b"all").map(|rest| (false, rest)))?;
        let (only_general, only_arguments) = match rest {
            b"" => (false, false),
            b"-arg" => (false, true),
            b"-gpr" => (true, false),
            b"-gpr-arg" => (true, true),
            _ => return None,
        };
        Some(Self { only_used, only_general, only_arguments })
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FramePointer {
    WhereNeeded,
    WhereCalling,
    Always,
}

impl Policy {
    pub fn of(attrs: &AttrSet, settings: &Settings) -> Self {
        let frame_pointer = attribute_or(attrs, "frame-pointer", &settings.frame_pointer);
        let size = if attrs.has(AttrKind::MinSize) {
            Size::Smallest
        } else if attrs.has(AttrKind::OptSize) {
            Size::Small
        } else {
            Size::Any
        };
        let marks_landings = match settings.target.architecture {
            Architecture::X86_64 | Architecture::I686 => settings.marks_landings,
            Architecture::Aarch64 => attrs.string("branch-target-enforcement").is_some_and(|value| value != "false"),
        };
        let realigns_stack = realignment(attrs, settings);
        Self {
            optimize: settings.optimize && !attrs.has(AttrKind::OptNone),
            is_small: size != Size::Any || attrs.has(AttrKind::Cold),
            size,
            frame_pointer: match frame_pointer {
                _ if attrs.has(AttrKind::Naked) => FramePointer::WhereNeeded,
                b"all" => FramePointer::Always,
                b"non-leaf" | b"non-leaf-no-reserve" => FramePointer::WhereCalling,
                _ if settings.target.is_macos() => FramePointer::WhereCalling,
                _ => FramePointer::WhereNeeded,
            },
            reserves_frame_pointer: matches!(frame_pointer, b"non-leaf" | b"reserved"),
            saves_all: attrs.string("no_caller_saved_registers").is_some(),
            probes_stack: attrs.string("probe-stack").is_some() || settings.target.is_windows(),
            realigns_stack,
            // On x86, a mark on a table's target would let any indirect call go there too.
            jump_tables: attribute_or(attrs, "no-jump-tables", "") != b"true" && !settings.marks_landings,
            // After a jump, the callee would have the stack as it was before it was aligned.
            tail_calls: attribute_or(attrs, "disable-tail-calls", "") != b"true" && realigns_stack.is_none(),
            marks_landings,
            marks_entry: marks_landings && !attrs.has(AttrKind::NoCfCheck),
            unwinds: !attrs.has(AttrKind::NoUnwind) || attrs.has(AttrKind::UwTable),
            patch_before: number(attrs, "patchable-function-prefix", ""),
            patch_after: number(attrs, "patchable-function-entry", ""),
            calls_fentry: attribute_or(attrs, "fentry-call", "") == b"true",
            zeroing: Zeroing::parse(attribute_or(attrs, "zero-call-used-regs", "")),
        }
    }
}

/// The value of a string attribute, or `default` if there is none.
pub fn attribute_or<'a>(attrs: &'a AttrSet, key: &str, default: &'a str) -> &'a [u8] {
    attrs.string(key).map_or(default.as_bytes(), |text| text)
}

pub(crate) fn number<N: FromStr + Default>(attrs: &AttrSet, key: &str, default: &str) -> N {
    attribute_or(attrs, key, default).to_str().ok().and_then(|text| text.parse().ok()).unwrap_or_default()
}

/// Where the stack's alignment is not the usual, each function aligns its own frame to at least that.
fn realignment(attrs: &AttrSet, settings: &Settings) -> Option<Align> {
    if attrs.has(AttrKind::Naked) {
        return None;
    }
    let asked = [
        attrs.int(AttrKind::AlignStack).and_then(Align::from_bytes),
        attrs.string("stackrealign").map(|_| STACK_ALIGN),
        settings.stack_align.filter(|&align| align != STACK_ALIGN),
    ];
    asked.into_iter().flatten().max().map(|align| align.max(STACK_ALIGN))
}
