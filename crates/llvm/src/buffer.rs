//! Memory buffers.

use std::borrow::Cow;
use std::io::Read;

use bstr::{BString, ByteSlice};

use crate::boundary::Boxed;
use crate::prelude::*;

pub struct Buffer {
    pub name: BString,
    /// Bytes that are the buffer's own have a zero after them.
    bytes: Cow<'static, [u8]>,
}

impl Boxed for Buffer {
    const WHAT: &str = "memory buffer";
}

impl Buffer {
    pub fn new(name: &[u8], mut bytes: Vec<u8>) -> Box<Self> {
        bytes.push(0);
        Box::new(Self { name: name.into(), bytes: bytes.into() })
    }

    /// Whoever lends the bytes keeps them for as long as the buffer lives.
    pub fn borrowing(name: &[u8], bytes: &'static [u8]) -> Box<Self> {
        Box::new(Self { name: name.into(), bytes: bytes.into() })
    }

    pub fn bytes(&self) -> &[u8] {
        match &self.bytes {
            Cow::Borrowed(bytes) => bytes,
            Cow::Owned(bytes) => &bytes[..bytes.len() - 1],
        }
    }
}

standalone!(
    fn LLVMCreateMemoryBufferWithContentsOfFile(path: Text, buffer: Out<Box<Buffer>>, message: Out<Message>) -> bool {
        let bytes = std::fs::read(path.to_path_lossy()).map_err(|error| error.to_string());
        message.failure(bytes.map(|bytes| buffer.set(Buffer::new(&path, bytes))))
    }

    fn LLVMCreateMemoryBufferWithSTDIN(buffer: Out<Box<Buffer>>, message: Out<Message>) -> bool {
        let mut bytes = Vec::new();
        let read = std::io::stdin().read_to_end(&mut bytes).map_err(|error| error.to_string());
        message.failure(read.map(|_| buffer.set(Buffer::new(b"<stdin>", bytes))))
    }

    fn LLVMCreateMemoryBufferWithMemoryRange(
        start: Chars,
        length: usize,
        name: Text,
        _needs_zero: bool,
    ) -> Box<Buffer> {
        Buffer::borrowing(&name, start.of(length))
    }

    fn LLVMCreateMemoryBufferWithMemoryRangeCopy(start: Chars, length: usize, name: Text) -> Box<Buffer> {
        Buffer::new(&name, start.of(length).into())
    }

    fn LLVMGetBufferStart(buffer: &'static Buffer) -> *const u8 {
        buffer.bytes.as_ptr()
    }

    fn LLVMGetBufferSize(buffer: &'static Buffer) -> usize {
        buffer.bytes().len()
    }

    fn LLVMDisposeMemoryBuffer(buffer: Option<Box<Buffer>>) {
        drop(buffer);
    }
);
