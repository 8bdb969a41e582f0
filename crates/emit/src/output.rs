//! A file that is written from start to end, in little-endian records.

use object::pod::{Pod, bytes_of};
use object::write::WritableBuffer;
use object::{LittleEndian, U16, U32, U64};

/// Small pieces are gathered up to this size.
const CHUNK: usize = 64 << 10;

pub struct Output<'a> {
    file: &'a mut dyn WritableBuffer,
    chunk: Vec<u8>,
    /// How much has gone to the file.
    written: u64,
}

pub fn half(value: u16) -> U16<LittleEndian> {
    U16::new(LittleEndian, value)
}

pub fn narrow(value: impl Into<u64>) -> U32<LittleEndian> {
    U32::new(LittleEndian, value.into() as u32)
}

pub fn wide(value: impl Into<u64>) -> U64<LittleEndian> {
    U64::new(LittleEndian, value.into())
}

/// A name in a field of fixed size, which is padded with zeros.
pub fn padded<const N: usize>(name: &[u8]) -> [u8; N] {
    let (mut field, length) = ([0; N], name.len().min(N));
    field[..length].copy_from_slice(&name[..length]);
    field
}

impl<'a> Output<'a> {
    /// `size` is that of the whole file.
    pub fn new(file: &'a mut dyn WritableBuffer, size: u64) -> Self {
        // A buffer that has no room yet finds it as it goes.
        let _ = file.reserve(size as usize);
        Self { file, chunk: Vec::with_capacity(CHUNK.min(size as usize)), written: 0 }
    }

    #[inline]
    pub fn bytes(&mut self, bytes: &[u8]) {
        if bytes.len() > self.chunk.capacity() - self.chunk.len() {
            self.flush();
            if bytes.len() > self.chunk.capacity() {
                self.written += bytes.len() as u64;
                return self.file.write_bytes(bytes);
            }
        }
        self.chunk.extend_from_slice(bytes);
    }

    #[cold]
    pub fn flush(&mut self) {
        self.file.write_bytes(&self.chunk);
        self.written += self.chunk.len() as u64;
        self.chunk.clear();
    }

    #[inline]
    pub fn pad_to(&mut self, offset: u64) {
        self.chunk.resize((offset - self.written) as usize, 0);
    }

    #[inline(always)]
    pub fn put(&mut self, record: &impl Pod) {
        self.bytes(bytes_of(record));
    }
}
