//! Whole modules: reading, verifying, linking, printing and writing them.

use std::io::Write;

use bstr::ByteSlice;
use context::Extent;
use read::{Detail, Source};

use crate::boundary::{Coded, Severity, enter, say};
use crate::buffer::Buffer;
use crate::error::in_words;
use crate::prelude::*;

type Outcome<T> = std::result::Result<T, String>;

fn parse(cx: Cx, buffer: &Buffer) -> Outcome<ModuleId> {
    // Clients often count the zero that ends their text.
    let text = if read::is_bitcode(buffer.bytes()) { None } else { buffer.bytes().strip_suffix(b"\0") };
    let bytes = read::decode(text.unwrap_or(buffer.bytes()));
    let render = |faults: Vec<read::Diagnostic>| {
        let rendered =
            faults.iter().map(|fault| fault.render(read::Severity::Error, &buffer.name.to_str_lossy(), &bytes, false));
        Vec::from_iter(rendered).join("\n\n")
    };
    let (module, source) = read::open(&bytes, Detail::ALL).map_err(render)?;
    let (mut scratch, mut bodies) = (read::Scratch::default(), Vec::new());
    for id in Vec::from_iter(module.globals().filter(|&id| module.global(id).has_body())) {
        let mut body = ir::Function::default();
        source.read(&module, id, &mut scratch, &mut body).map_err(render)?;
        bodies.push(body);
    }
    cx.import(&buffer.name, &module, &bodies).map_err(|Misuse(cause)| cause)
}

fn parse_bitcode(cx: Cx, buffer: &Buffer) -> Outcome<ModuleId> {
    if read::is_bitcode(buffer.bytes()) {
        parse(cx, buffer)
    } else {
        Err("the file does not start as bitcode does".into())
    }
}

/// Gives a module or else a message, and says whether that was a failure.
unsafe fn deliver(parsed: Outcome<ModuleId>, module: &Out<Option<ModuleId>>, message: &Out<Message>) -> bool {
    module.set(parsed.as_ref().ok().copied());
    message.failure(parsed.map(drop))
}

/// The same, with the message for the context's handler.
unsafe fn parse_bitcode_aloud(
    context: Option<ContextRef>,
    buffer: &Buffer,
    module: &Out<Option<Elsewhere<ModuleId>>>,
) -> Result<bool> {
    let mut cx = enter(context, "")?;
    let (parsed, handler) = (parse_bitcode(&mut cx, buffer), cx.handler);
    module.set(parsed.as_ref().ok().map(|&id| Elsewhere::new(&cx, id)));
    drop(cx);
    Ok(parsed.map_err(|message| handler.report(Severity::Error, message)).is_err())
}

/// Bitcode can only say what is valid.
fn bitcode(cx: Cx, module: ModuleId) -> Result<Vec<u8>> {
    let exported = cx.export(Extent::Module(module), Detail::ALL);
    exported.verify().map_err(|faults| Misuse::new(format_args!("the module is not valid: {}", in_words(faults))))?;
    Ok(write::bitcode(&exported.module, &exported.bodies, write::ImpliedLayout::LeftOut))
}

/// `-` is standard output.
pub fn write_file(path: &[u8], bytes: &[u8]) -> Outcome<()> {
    let written = match path {
        b"-" => std::io::stdout().write_all(bytes).and_then(|()| std::io::stdout().flush()),
        _ => std::fs::write(path.to_path_lossy(), bytes),
    };
    // Clients compare it with the system's own words.
    written.map_err(|error| error.to_string().split(" (os error").next().unwrap_or_default().into())
}

#[derive(Clone, Copy, PartialEq)]
enum OnFault {
    Stop,
    Print,
    Return,
}

numbered!(OnFault, "action of the verifier", [0 => OnFault::Stop, 1 => OnFault::Print, 2 => OnFault::Return]);

/// The faults, with a newline after them, or nothing.
fn verify(cx: Cx, extent: Extent, action: OnFault) -> Result<String> {
    let metadata = read::KeptMetadata { debug_info: false, ..read::KeptMetadata::ALL };
    let Err(faults) = cx.export(extent, Detail { metadata, ..Detail::ALL }).verify() else { return Ok(String::new()) };
    let message = in_words(faults);
    match action {
        OnFault::Stop => return Err(Misuse(message)),
        OnFault::Print => say(&message),
        OnFault::Return => {}
    }
    Ok(message + "\n")
}

in_context!(
    fn LLVMParseIRInContext(
        cx: Cx,
        _context: ContextRef,
        buffer: Box<Buffer>,
        module: Out<Option<ModuleId>>,
        message: Out<Message>,
    ) -> bool {
        deliver(parse(cx, &buffer), &module, &message)
    }

    fn LLVMParseIRInContext2(
        cx: Cx,
        _context: ContextRef,
        buffer: &'static Buffer,
        module: Out<Option<ModuleId>>,
        message: Out<Message>,
    ) -> bool {
        deliver(parse(cx, buffer), &module, &message)
    }

    fn LLVMParseBitcode(cx: Cx, buffer: &'static Buffer, module: Out<Option<ModuleId>>, message: Out<Message>) -> bool {
        deliver(parse_bitcode(cx, buffer), &module, &message)
    }

    fn LLVMParseBitcodeInContext(
        cx: Cx,
        _context: ContextRef,
        buffer: &'static Buffer,
        module: Out<Option<ModuleId>>,
        message: Out<Message>,
    ) -> bool {
        deliver(parse_bitcode(cx, buffer), &module, &message)
    }

    /// It takes the buffer only if it succeeds.
    fn LLVMGetBitcodeModuleInContext(
        cx: Cx,
        _context: ContextRef,
        buffer: *mut Buffer,
        module: Out<Option<ModuleId>>,
        message: Out<Message>,
    ) -> bool {
        let parsed = parse_bitcode(cx, &*buffer).inspect(|_| drop(Box::from_raw(buffer)));
        deliver(parsed, &module, &message)
    }

    fn LLVMVerifyModule(cx: Cx, module: ModuleId, action: Coded<OnFault>, message: Out<Message>) -> bool {
        let faults = verify(cx, Extent::Module(module), action.0)?;
        message.set(Message::of(&faults));
        !faults.is_empty()
    }

    fn LLVMVerifyFunction(cx: Cx, function: GlobalId, action: Coded<OnFault>) -> bool {
        !verify(cx, Extent::Global(function), action.0)?.is_empty()
    }

    fn LLVMCloneModule(cx: Cx, module: ModuleId) -> ModuleId {
        cx.clone_module(module)?
    }

    fn LLVMPrintModuleToString(cx: Cx, module: ModuleId) -> Message {
        Message(cx.print_module(module))
    }

    fn LLVMPrintModuleToFile(cx: Cx, module: ModuleId, path: Text, message: Out<Message>) -> bool {
        message.failure(write_file(&path, &cx.print_module(module)))
    }

    fn LLVMDumpModule(cx: Cx, module: ModuleId) {
        say(cx.print_module(module).trim_ascii_end().as_bstr());
    }

    fn LLVMWriteBitcodeToMemoryBuffer(cx: Cx, module: ModuleId) -> Box<Buffer> {
        Buffer::new(b"", bitcode(cx, module)?)
    }

    fn LLVMWriteBitcodeToFile(cx: Cx, module: ModuleId, path: Text) -> i32 {
        if write_file(&path, &bitcode(cx, module)?).is_ok() { 0 } else { -1 }
    }

    #[cfg(unix)]
    fn LLVMWriteBitcodeToFD(cx: Cx, module: ModuleId, descriptor: i32, closes: bool, _is_unbuffered: bool) -> i32 {
        require!(descriptor >= 0, "{descriptor} is no file descriptor");
        let bytes = bitcode(cx, module)?;
        let mut file = <std::fs::File as std::os::fd::FromRawFd>::from_raw_fd(descriptor);
        let written = file.write_all(&bytes);
        if !closes {
            std::mem::forget(file);
        }
        if written.is_ok() { 0 } else { -1 }
    }
);

standalone!(
    fn LLVMParseBitcode2(buffer: &'static Buffer, module: Out<Option<Elsewhere<ModuleId>>>) -> bool {
        parse_bitcode_aloud(None, buffer, &module)?
    }

    fn LLVMParseBitcodeInContext2(
        context: ContextRef,
        buffer: &'static Buffer,
        module: Out<Option<Elsewhere<ModuleId>>>,
    ) -> bool {
        parse_bitcode_aloud(Some(context), buffer, &module)?
    }

    fn LLVMGetBitcodeModuleInContext2(
        context: ContextRef,
        buffer: Box<Buffer>,
        module: Out<Option<Elsewhere<ModuleId>>>,
    ) -> bool {
        parse_bitcode_aloud(Some(context), &buffer, &module)?
    }

    fn LLVMLinkModules2(own: Elsewhere<ModuleId>, other: Elsewhere<ModuleId>) -> bool {
        require!(own != other, "a module cannot be linked into itself");
        let (linked, handler) =
            own.with(|cx, own| Ok((other.within(cx).map(|other| cx.link(own, other))?, cx.handler)))?;
        for warning in linked.iter().flatten() {
            handler.report(Severity::Warning, warning.to_string());
        }
        linked.map_err(|error| handler.report(Severity::Error, error.to_string())).is_err()
    }
);
