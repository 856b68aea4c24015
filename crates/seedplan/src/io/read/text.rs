//! Streams a report's text, and knows which line it has reached.

use std::io::{self, BufRead, Read};

use super::source::{Source, Stream, fill};
use crate::base::error::{Fault, quoted};
use crate::base::limits;

pub(super) const TRUNCATED: &str = "the file is truncated; write it again, or remove it";
const BUFFER_BYTES: usize = 1 << 16;

/// A buffered stream that counts lines only when it refills, and so at no cost to its reader.
pub(super) struct Text {
    stream: Stream,
    buffer: Vec<u8>,
    unread: std::ops::Range<usize>,
    /// The lines and bytes before the buffer.
    lines: u64,
    bytes: usize,
}

impl Text {
    pub fn new(source: Source) -> io::Result<Self> {
        source.check_size()?;
        Ok(Self { stream: source.into_stream(), buffer: vec![0; BUFFER_BYTES], unread: 0..0, lines: 0, bytes: 0 })
    }

    /// The line of the next byte.
    pub fn line(&self) -> u64 {
        1 + self.lines + memchr::memchr_iter(b'\n', &self.buffer[..self.unread.start]).count() as u64
    }

    fn refill(&mut self) -> io::Result<()> {
        (self.lines, self.bytes, self.unread) = (self.line() - 1, self.bytes + self.unread.end, 0..0);
        limits::check_file(self.bytes)?;
        self.unread.end = fill(&mut self.stream, &mut self.buffer)?;
        Ok(())
    }
}

impl Read for Text {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(out)?;
        self.consume(count);
        Ok(count)
    }
}

impl BufRead for Text {
    #[inline]
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.unread.is_empty() {
            self.refill()?;
        }
        Ok(&self.buffer[self.unread.clone()])
    }

    #[inline]
    fn consume(&mut self, count: usize) {
        self.unread.start += count;
    }
}

/// Visits each line that is not blank, without the space around it. An error gains its line.
/// Returns whether the last line has its line break.
#[inline]
pub(super) fn lines(source: Source, mut visit: impl FnMut(&[u8]) -> Result<(), String>) -> Result<bool, Fault> {
    let (mut text, mut started, mut number) = (Text::new(source)?, Vec::new(), 0);
    let mut visit = |line: &[u8]| {
        number += 1;
        match line.trim_ascii() {
            [] => Ok(()),
            line => visit(line).map_err(|problem| Fault::at(number, problem)),
        }
    };
    loop {
        let (chunk, mut start) = (text.fill_buf()?, 0);
        if chunk.is_empty() {
            return visit(&started).map(|()| started.trim_ascii().is_empty());
        }
        for end in memchr::memchr_iter(b'\n', chunk) {
            if started.is_empty() {
                visit(&chunk[start..end])?;
            } else {
                started.extend(&chunk[..end]);
                visit(&std::mem::take(&mut started))?;
            }
            start = end + 1;
        }
        started.extend(&chunk[start..]);
        let length = chunk.len();
        text.consume(length);
        limits::check_line(started.len()).map_err(|problem| Fault::at(text.line(), problem))?;
    }
}

/// The first line that is not blank.
pub(super) fn first_line(head: &[u8]) -> &[u8] {
    head.trim_ascii_start().split(|&byte| byte == b'\n').next().unwrap_or_default().trim_ascii_end()
}

/// The text before and after the first `mark`.
#[inline]
pub(super) fn split(text: &[u8], mark: u8) -> Option<(&[u8], &[u8])> {
    text.iter().position(|&byte| byte == mark).map(|at| (&text[..at], &text[at + 1..]))
}

/// The text before and after the last `mark`.
#[inline]
pub(super) fn rsplit(text: &[u8], mark: u8) -> Option<(&[u8], &[u8])> {
    text.iter().rposition(|&byte| byte == mark).map(|at| (&text[..at], &text[at + 1..]))
}

#[inline]
pub(super) fn is_digits(text: &[u8]) -> bool {
    !text.is_empty() && text.iter().all(u8::is_ascii_digit)
}

pub(super) fn contains(text: &[u8], part: &str) -> bool {
    memchr::memmem::find(text, part.as_bytes()).is_some()
}

/// Says that `text` is not what was `wanted`.
#[cold]
pub(super) fn malformed(text: &[u8], wanted: &str) -> String {
    format!("{} is not {wanted}; write the file again, or remove it", quoted(&String::from_utf8_lossy(text)))
}
