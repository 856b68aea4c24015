//! Opens a file as a stream of bytes: decompressed, decoded, and with its first bytes at hand to tell its format.

use std::fs::File;
use std::io::{Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::base::error::Fault;
use crate::base::limits::{self, FILE_BYTES};

/// How many bytes a format is recognised from.
pub(super) const HEAD_BYTES: u64 = 4096;

pub(super) type Stream = Box<dyn Read + Send>;

/// An open file.
pub(super) struct Source {
    path: PathBuf,
    /// 0 for a pipe.
    stored_bytes: usize,
    head: Vec<u8>,
    rest: Stream,
}

impl Source {
    pub fn open(path: &Path) -> Result<Self, Fault> {
        let file = File::open(path)?;
        let stored_bytes = file.metadata()?.len().try_into().unwrap_or(usize::MAX);
        let raw = Self::peek(Box::new(file))?;
        let plain = match raw.head[..] {
            [0x1f, 0x8b, ..] => raw.unpacked(|packed| Ok(flate2::read::MultiGzDecoder::new(packed)))?,
            [0x28, 0xb5, 0x2f, 0xfd, ..] => raw.unpacked(zstd::Decoder::new)?,
            _ => raw,
        };
        let decoder = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(plain.into_stream());
        Ok(Self { path: path.to_owned(), stored_bytes, ..Self::peek(Box::new(decoder))? })
    }

    pub fn of_text(text: String) -> Result<Self, Fault> {
        Self::peek(Box::new(Cursor::new(text)))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    fn peek(mut rest: Stream) -> Result<Self, Fault> {
        let mut head = Vec::with_capacity(HEAD_BYTES as usize);
        rest.by_ref().take(HEAD_BYTES).read_to_end(&mut head)?;
        Ok(Self { path: PathBuf::new(), stored_bytes: 0, head, rest })
    }

    /// What a decoder makes of it, as long as that stays in proportion to what it has taken in.
    fn unpacked<R: Read + Send + 'static>(self, decode: fn(Stream) -> std::io::Result<R>) -> Result<Self, Fault> {
        let taken = Arc::new(AtomicUsize::new(0));
        let counter = taken.clone();
        let packed = Metered::boxed(self.into_stream(), move |bytes| {
            counter.store(bytes, Ordering::Relaxed);
            Ok(())
        });
        let check = move |bytes| limits::check_expansion(taken.load(Ordering::Relaxed), bytes);
        Self::peek(Metered::boxed(decode(packed)?, check))
    }

    /// The first few thousand bytes.
    pub fn head(&self) -> &[u8] {
        &self.head
    }

    /// Refuses at once a file that is too large even as it lies on the disk.
    pub fn check_size(&self) -> std::io::Result<()> {
        limits::check_file(self.stored_bytes)
    }

    pub fn into_stream(self) -> Stream {
        Box::new(Cursor::new(self.head).chain(self.rest))
    }

    /// Reads everything into the start of `buffer`, which is reused so that its pages are mapped only once.
    pub fn read_whole(self, buffer: &mut Vec<u8>) -> Result<&[u8], Fault> {
        self.check_size()?;
        let (mut stream, mut filled) = (self.into_stream(), 0);
        loop {
            limits::check_file(filled)?;
            if filled == buffer.len() {
                buffer.resize((2 * filled).clamp(1 << 16, FILE_BYTES + 1), 0);
            }
            filled += fill(&mut stream, &mut buffer[filled..])?;
            if filled < buffer.len() {
                return Ok(&buffer[..filled]);
            }
        }
    }
}

/// A stream that tells `check` how much it has given so far.
struct Metered<R, F> {
    stream: R,
    bytes: usize,
    check: F,
}

impl<R: Read + Send + 'static, F: Fn(usize) -> std::io::Result<()> + Send + 'static> Metered<R, F> {
    fn boxed(stream: R, check: F) -> Stream {
        Box::new(Self { stream, bytes: 0, check })
    }
}

impl<R: Read, F: Fn(usize) -> std::io::Result<()>> Read for Metered<R, F> {
    fn read(&mut self, out: &mut [u8]) -> std::io::Result<usize> {
        let count = self.stream.read(out)?;
        self.bytes = self.bytes.saturating_add(count);
        (self.check)(self.bytes).map(|()| count)
    }
}

/// Reads until `buffer` is full or the stream ends, and returns the bytes read.
pub(super) fn fill(stream: &mut Stream, buffer: &mut [u8]) -> std::io::Result<usize> {
    let mut filled = 0;
    while filled < buffer.len() {
        match stream.read(&mut buffer[filled..]) {
            Ok(0) => break,
            Ok(count) => filled += count,
            Err(error) if error.kind() == std::io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(filled)
}

/// A file's name in lower case, without the ending of its compression.
pub(super) fn plain_name(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    name.strip_suffix(".gz").or(name.strip_suffix(".zst")).unwrap_or(&name).to_owned()
}
