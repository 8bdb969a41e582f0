//! The functions of the C library whose meaning the standard fixes, unless the caller says `no-builtins`.

use std::borrow::Cow;

use ir::attribute::{AttrSlot, MemoryEffects, MemoryLocation};
use ir::{AttrKind, CallConv, Constant, InstId, Intrinsic, TailKind, Type, Value};

use crate::Editor;

/// The longest constant string that is read.
pub const MAX_TEXT: usize = 4096;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Library {
    Malloc,
    Calloc,
    /// `realloc` or `reallocarray`.
    Realloc,
    Free,
    PosixMemalign,
    /// `strdup` or `strndup`.
    Strdup,
    New,
    Delete,
    /// `memcpy`, `memmove` or `memset`. Like all that write a string, it may come with the size of its destination.
    Transfer(Intrinsic),
    Mempcpy,
    Memcmp,
    Memchr,
    Memrchr,
    Memccpy,
    Strlen,
    Strnlen,
    Wcslen,
    Strcmp,
    Strchr,
    Strrchr,
    Strstr,
    Strspn,
    Strcspn,
    Strpbrk,
    Strcpy,
    Stpcpy,
    Strncpy,
    Stpncpy,
    Strlcpy,
    Strcat,
    Strncat,
    /// `strtol` and its kin, and whether the result is signed. With one argument, `atoi` and its kin.
    Strtol(bool),
    Printf,
    Fprintf,
    Sprintf,
    Snprintf,
    Fputs,
    Fwrite,
    Abs,
    Ffs,
    Fls,
    Isdigit,
    Isascii,
    Toascii,
    Fdim,
    Nan,
    /// Never sets `errno`.
    Exact(Intrinsic),
    /// The intrinsic, wherever `errno` need not be set.
    Math(Intrinsic),
}

impl Library {
    /// The memory that it may touch, if that is less than headers say.
    pub fn memory_effects(self) -> Option<MemoryEffects> {
        use Library::*;
        let own = MemoryEffects::only(MemoryLocation::Inaccessible) | MemoryEffects::only(MemoryLocation::Errno);
        match self {
            Math(_) => Some(MemoryEffects::only(MemoryLocation::Errno) & MemoryEffects::WRITE),
            Malloc | Calloc => Some(own),
            Realloc | Free | PosixMemalign | Strdup | Transfer(_) | Mempcpy | Strcpy | Stpcpy | Strncpy | Strcat
            | Strncat => Some(own | MemoryEffects::only(MemoryLocation::Argument)),
            _ => None,
        }
    }

    pub fn returns_first_argument(self) -> bool {
        matches!(self, Self::Transfer(_) | Self::Strcpy | Self::Strncpy | Self::Strcat | Self::Strncat)
    }
}

/// Whether a pass or the back end may come to call a function of this name, in a program that does not.
pub fn may_be_called_unasked(name: &[u8]) -> bool {
    const OTHERS: [&[u8]; 11] = [
        b"_Unwind_Resume",
        b"fmod",
        b"fmin",
        b"fmax",
        b"fminimum_num",
        b"fmaximum_num",
        b"fputc",
        b"putchar",
        b"puts",
        b"mcount",
        b"ldexp",
    ];
    let mut stems = [&b""[..], b"f", b"l", b"f128"].into_iter().filter_map(|suffix| name.strip_suffix(suffix));
    let is_math =
        |stem: &[u8]| str::from_utf8(stem).is_ok_and(|stem| Intrinsic::from_stem(stem).effects() == ir::Effects::None);
    name.starts_with(b"__") || look_up(name).is_some() || stems.any(|stem| OTHERS.contains(&stem) || is_math(stem))
}

/// A function's role and its signature: the result, then the parameters. `p` is a pointer, `z` is `size_t`, `i` is
/// `int`, `a` is any integer, `n` and `f` are an integer and a float of the result's type, `v` is `void`, and `*` is whatever follows.
fn look_up(name: &[u8]) -> Option<(Library, &'static str)> {
    use Intrinsic as I;
    use Library::*;
    Some(match name {
        b"malloc" | b"valloc" => (Malloc, "pz"),
        b"calloc" => (Calloc, "pzz"),
        b"realloc" => (Realloc, "ppz"),
        b"reallocarray" => (Realloc, "ppzz"),
        b"free" => (Free, "vp"),
        b"posix_memalign" => (PosixMemalign, "ipzz"),
        b"strdup" => (Strdup, "pp"),
        b"strndup" => (Strdup, "ppz"),
        b"_Znwm" | b"_Znam" | b"_Znwj" | b"_Znaj" | b"_Znwy" | b"_Znay" => (New, "pz"),
        b"??2@YAPEAX_K@Z" | b"??_U@YAPEAX_K@Z" => (New, "pz"),
        b"_ZdlPv" | b"_ZdaPv" | b"??3@YAXPEAX@Z" | b"??_V@YAXPEAX@Z" => (Delete, "vp"),
        b"_ZdlPvm" | b"_ZdaPvm" | b"_ZdlPvj" | b"_ZdaPvj" | b"_ZdlPvy" | b"_ZdaPvy" => (Delete, "vpz"),
        b"??3@YAXPEAX_K@Z" | b"??_V@YAXPEAX_K@Z" => (Delete, "vpz"),
        b"memcpy" => (Transfer(I::Memcpy), "pppz"),
        b"memmove" => (Transfer(I::Memmove), "pppz"),
        b"memset" => (Transfer(I::Memset), "ppiz"),
        b"__memcpy_chk" => (Transfer(I::Memcpy), "pppzz"),
        b"__memmove_chk" => (Transfer(I::Memmove), "pppzz"),
        b"__memset_chk" => (Transfer(I::Memset), "ppizz"),
        b"mempcpy" => (Mempcpy, "pppz"),
        b"__mempcpy_chk" => (Mempcpy, "pppzz"),
        b"memcmp" | b"bcmp" => (Memcmp, "ippz"),
        b"memchr" => (Memchr, "ppiz"),
        b"strlen" => (Strlen, "zp"),
        b"strnlen" => (Strnlen, "zpz"),
        b"strcmp" => (Strcmp, "ipp"),
        b"strncmp" => (Strcmp, "ippz"),
        b"strchr" => (Strchr, "ppi"),
        b"strrchr" => (Strrchr, "ppi"),
        b"strstr" => (Strstr, "ppp"),
        b"strspn" => (Strspn, "zpp"),
        b"strcspn" => (Strcspn, "zpp"),
        b"strcpy" => (Strcpy, "ppp"),
        b"stpcpy" => (Stpcpy, "ppp"),
        b"strncpy" => (Strncpy, "pppz"),
        b"strcat" => (Strcat, "ppp"),
        b"strncat" => (Strncat, "pppz"),
        b"__strcat_chk" => (Strcat, "pppz"),
        b"stpncpy" => (Stpncpy, "pppz"),
        b"strlcpy" => (Strlcpy, "zppz"),
        b"strpbrk" => (Strpbrk, "ppp"),
        b"memrchr" => (Memrchr, "ppiz"),
        b"memccpy" => (Memccpy, "pppiz"),
        b"wcslen" => (Wcslen, "zp"),
        b"wcsnlen" => (Wcslen, "zpz"),
        b"strtol" | b"strtoll" => (Strtol(true), "nppi"),
        b"strtoul" | b"strtoull" => (Strtol(false), "nppi"),
        b"atoi" | b"atol" | b"atoll" => (Strtol(true), "np"),
        b"snprintf" => (Snprintf, "ipzp*"),
        b"__strcpy_chk" => (Strcpy, "pppz"),
        b"__stpcpy_chk" => (Stpcpy, "pppz"),
        b"__strncpy_chk" => (Strncpy, "pppzz"),
        b"__strncat_chk" => (Strncat, "pppzz"),
        b"printf" => (Printf, "ip*"),
        b"fprintf" => (Fprintf, "ipp*"),
        b"sprintf" => (Sprintf, "ipp*"),
        b"fputs" => (Fputs, "ipp"),
        b"fwrite" => (Fwrite, "zpzzp"),
        b"abs" | b"labs" | b"llabs" => (Abs, "nn"),
        b"ffs" | b"ffsl" | b"ffsll" => (Ffs, "ia"),
        b"fls" | b"flsl" | b"flsll" => (Fls, "ia"),
        b"isdigit" => (Isdigit, "ii"),
        b"isascii" => (Isascii, "ii"),
        b"toascii" => (Toascii, "ii"),
        _ => return look_up_math(name).or_else(|| look_up_math(name.strip_suffix(b"f").or(name.strip_suffix(b"l"))?)),
    })
}

/// Whether the suffix of a mathematical function's name stands for this type.
fn is_float_of(name: &[u8], ty: Type) -> bool {
    match name.last() {
        _ if look_up_math(name).is_some() => ty == Type::DOUBLE,
        Some(b'f') => ty == Type::FLOAT,
        _ => ty.float_width().is_some_and(|width| width >= 64),
    }
}

fn look_up_math(name: &[u8]) -> Option<(Library, &'static str)> {
    use Intrinsic::*;
    use Library::{Exact, Math};
    Some(match name {
        b"fabs" => (Exact(Fabs), "ff"),
        b"floor" => (Exact(Floor), "ff"),
        b"ceil" => (Exact(Ceil), "ff"),
        b"trunc" => (Exact(Trunc), "ff"),
        b"round" => (Exact(Round), "ff"),
        b"roundeven" => (Exact(Roundeven), "ff"),
        b"rint" => (Exact(Rint), "ff"),
        b"nearbyint" => (Exact(Nearbyint), "ff"),
        b"copysign" => (Exact(Copysign), "fff"),
        b"fmin" => (Exact(Minnum), "fff"),
        b"fmax" => (Exact(Maxnum), "fff"),
        b"sqrt" => (Math(Sqrt), "ff"),
        b"pow" => (Math(Pow), "fff"),
        b"atan2" => (Math(Atan2), "fff"),
        b"ldexp" => (Math(Ldexp), "ffi"),
        b"sin" | b"cos" | b"tan" | b"asin" | b"acos" | b"atan" | b"sinh" | b"cosh" | b"tanh" | b"exp" | b"exp2"
        | b"log" | b"log2" | b"log10" => (Math(Intrinsic::from_stem(str::from_utf8(name).ok()?)), "ff"),
        b"fdim" => (Library::Fdim, "fff"),
        b"nan" => (Library::Nan, "fp"),
        _ => return None,
    })
}

impl<'m> Editor<'m> {
    /// The library function that a call is sure to reach.
    pub fn library_function(&self, id: InstId) -> Option<Library> {
        let callee = self.module.global(self.callee(id)?);
        let (function, shape) = look_up(&callee.name)?;
        let site = self.as_call(id)?.site;
        if callee.as_function().is_none() || callee.has_body() || site.signature != callee.value_type {
            return None;
        }
        let signature = self.module.types.as_function(site.signature)?;
        let fits = |(letter, &ty): (u8, &Type)| match letter {
            b'p' => ty == Type::PTR,
            b'z' => ty == self.offset_type(Value::NULL),
            b'i' => ty == Type::I32,
            b'a' => ty.is_int(),
            b'v' => ty == Type::VOID,
            b'n' => ty == signature.result && ty.is_int(),
            _ => ty == signature.result && is_float_of(&callee.name, ty),
        };
        let letters = shape.trim_end_matches('*');
        let has = |kind| self.call_has(id, AttrSlot::Function, kind);
        let is_standard = letters.len() == 1 + signature.params.len()
            && signature.variadic == (letters != shape)
            && letters.bytes().zip([&signature.result].into_iter().chain(&signature.params)).all(fits)
            && (has(AttrKind::Builtin) || !has(AttrKind::NoBuiltin) && self.trusts(&callee.name));
        let is_plain = site.conv == CallConv::C && site.tail != TailKind::MustTail && site.bundles.is_empty();
        (is_standard && is_plain && !has(AttrKind::StrictFp)).then_some(function)
    }

    /// Whether a name has its standard meaning in this function.
    pub fn trusts(&self, name: &[u8]) -> bool {
        if self.module.triple.target().is_ok_and(|target| !target.has_routine(name)) {
            return false;
        }
        self.module.attrs.function(self.own_attrs()).iter().all(|attribute| match attribute {
            ir::Attribute::String(key, _) => key != "no-builtins" && key.strip_prefix(b"no-builtin-") != Some(name),
            _ => true,
        })
    }

    /// Whether a result is only ever tested for being zero.
    pub fn is_only_tested_for_zero(&self, id: InstId) -> bool {
        self.users(id).all(|user| match (self[user].op, self.operands(user)) {
            (ir::Op::ICmp(predicate), &[_, right]) => predicate.is_equality() && self.module.is_zero(right),
            _ => false,
        })
    }

    /// The constant bytes from a pointer to the end of their object.
    pub fn bytes_at(&self, pointer: Value) -> Option<Cow<'m, [u8]>> {
        let (module, folder) = (self.module, self.folder());
        let (base, offset) = folder.object_address(pointer);
        let (contents, offset) = (folder.contents(base)?, u64::try_from(offset).ok()?);
        if let Constant::Data(ty, bytes) = module.constant(contents)?
            && module.types.element(*ty, 0) == Some(Type::I8)
        {
            return bytes.get(offset as usize..).map(Cow::Borrowed);
        }
        let mut bytes =
            vec![0; folder.size_of_global(base)?.checked_sub(offset).filter(|&left| left <= MAX_TEXT as u64)? as usize];
        if !bytes.is_empty() {
            folder.read_bytes(contents, offset, &mut bytes)?;
        }
        Some(bytes.into())
    }

    /// The constant string at a pointer, without its terminator.
    pub fn text_at(&self, pointer: Value) -> Option<Vec<u8>> {
        let bytes = self.bytes_at(pointer)?;
        Some(bytes[..bytes.iter().take(MAX_TEXT).position(|&byte| byte == 0)?].to_vec())
    }
}
