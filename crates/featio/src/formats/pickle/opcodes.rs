//! Splitting a pickle into instructions. Each is an opcode of one byte, and then its argument.
//!
//! | Argument | Opcodes |
//! | --- | --- |
//! | A line of text | `I L F S V p g P`, and two lines for `c i` |
//! | u8, u16, i32, u32, u64 | `K h q 80 82`, `M 83`, `J 84`, `j r`, `95` |
//! | Big-endian f64 | `G` |
//! | Bytes after their count as u8, u32, u64 | `U C 8a 8c`, `T B X 8b`, `8d 8e 96` |

use std::ops::Range;
use std::str::FromStr;

use bytes::Bytes;

use super::graph::{Global, Value};
use super::strings::{LONGEST_HELD, Span, Spelling};
use crate::base::error::{Error, Place, Result};
use crate::base::names::escaped;
use crate::base::wording::{counted, quoted};
use crate::format::kit::strided::CHEAP_READ;
use crate::source::Region;

/// Bytes to read after the values of an array were passed over. Few, since more may come next.
const SMALLEST_WINDOW: u64 = 512;
/// While instructions follow each other, each read is twice as long as the last, up to this.
const LARGEST_WINDOW: u64 = 256 << 10;

/// The bytes of the longest line that holds a number or a name.
const LONGEST_WORD: u64 = 8 << 10;

/// Which values at the top of the stack an instruction takes.
#[derive(Clone, Copy)]
pub enum Take {
    Last(usize),
    SinceMark,
}

pub enum Instruction {
    Push(Value),
    String(Span),
    /// Pushes something that holds no array, with its description.
    Opaque(&'static str),
    Global(Box<Global>),
    GlobalFromStack,
    List(Take),
    Tuple(Take),
    Dict(Take),
    Append(Take),
    SetItems(Take),
    Discard(Take),
    /// Calls a class with a tuple of arguments, and perhaps a dict of keywords.
    Call(Take),
    /// Calls a class, which is named here or else comes first, with the values since the mark.
    Instantiate(Option<Box<Global>>),
    SetState,
    PersistentId,
    /// Stores in the memo, at the next index if there is none.
    Remember(Option<u64>),
    Recall(u64),
    /// Says that the protocol is 4 or 5, in which the memo's entries state no index.
    LateProtocol,
    Mark,
    Duplicate,
    Pop,
    Nothing,
    Stop,
}

pub struct Cursor {
    file: Region,
    position: u64,
    /// The bytes from `window_start` that were last read.
    window: Bytes,
    window_start: u64,
    /// Whether something was asked for beyond the end.
    pub ran_out: bool,
}

impl Cursor {
    pub fn new(file: Region, position: u64) -> Self {
        Self { file, position, window: Bytes::new(), window_start: 0, ran_out: false }
    }

    pub fn position(&self) -> u64 {
        self.position
    }

    pub fn move_to(&mut self, position: u64) {
        self.position = position;
    }

    /// As much of the file from here on as is at hand.
    #[inline(always)]
    pub fn at_hand(&self) -> &[u8] {
        self.window
            .get(self.position.wrapping_sub(self.window_start) as usize..)
            .unwrap_or_default()
    }

    /// The file from here on.
    pub fn rest(&self) -> Region {
        self.file.slice(self.position, u64::MAX)
    }

    /// Fails unless the file ends here, after `what`.
    pub fn expect_end(&self, what: &str) -> Result<()> {
        match self.rest().len() {
            0 => Ok(()),
            extra => {
                Err(Error::corrupt(format!("{} too many after {what}", counted(extra, "byte")))
                    .at(Place::byte(self.position)))
            }
        }
    }

    /// Whether nothing is left but the line end that an editor adds to a pickle that is text.
    pub fn is_at_end(&self) -> Result<bool> {
        Ok(matches!(&self.file.slice(self.position, 3).read()?[..], b"" | b"\n" | b"\r\n"))
    }

    /// Moves on by `len` bytes, and gives their offset.
    #[inline]
    fn advance(&mut self, len: u64) -> Result<u64> {
        let start = self.position;
        if len > self.file.len().saturating_sub(start) {
            self.ran_out = true;
            return Err(Error::corrupt("the pickle is cut short").at(Place::byte(self.file.len())));
        }
        self.position += len;
        Ok(start)
    }

    /// The file from `start` on, as far as it is at hand: `len` bytes or more.
    #[inline]
    pub fn window_at(&mut self, start: u64, len: u64) -> Result<&[u8]> {
        let window_end = self.window_start + self.window.len() as u64;
        if start < self.window_start || start + len > window_end {
            let is_near = start <= window_end + CHEAP_READ as u64;
            let doubled = if is_near { 2 * self.window.len() as u64 } else { 0 };
            let ahead = doubled.clamp(SMALLEST_WINDOW, LARGEST_WINDOW);
            self.window = self.file.slice(start, len.max(ahead)).read()?;
            self.window_start = start;
        }
        Ok(&self.window[(start - self.window_start) as usize..])
    }

    #[inline(always)]
    fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let Some(&bytes) = self.at_hand().first_chunk() else {
            return self.array_beyond_window();
        };
        self.position += N as u64;
        Ok(bytes)
    }

    #[cold]
    fn array_beyond_window<const N: usize>(&mut self) -> Result<[u8; N]> {
        let start = self.advance(N as u64)?;
        Ok(*self.window_at(start, N as u64)?.first_chunk().expect("the window is that long"))
    }

    /// A little-endian number of `N` bytes.
    #[inline]
    pub fn unsigned<const N: usize>(&mut self) -> Result<u64> {
        let mut wide = [0; 8];
        wide[..N].copy_from_slice(&self.array::<N>()?);
        Ok(u64::from_le_bytes(wide))
    }

    /// The bytes of a range, which are copied if they are few.
    fn kept(&mut self, range: Range<u64>) -> Result<Region> {
        let (start, len) = (range.start, range.end - range.start);
        if len > LONGEST_HELD {
            return Ok(self.file.slice(start, len));
        }
        Ok(Bytes::copy_from_slice(&self.window_at(start, len)?[..len as usize]).into())
    }

    pub fn take(&mut self, len: u64) -> Result<Region> {
        self.advance(len).and_then(|start| self.kept(start..start + len))
    }

    /// Bytes that follow their count, which has `N` bytes.
    #[inline]
    fn counted<const N: usize>(&mut self) -> Result<Range<u64>> {
        let len = self.unsigned::<N>()?;
        self.advance(len).map(|start| start..start + len)
    }

    fn binary_integer<const N: usize>(&mut self) -> Result<Instruction> {
        let range = self.counted::<N>()?;
        binary_integer(&self.kept(range)?)
    }

    /// The next line without its end. Python 2 on Windows wrote CR LF to files in text mode.
    fn line(&mut self) -> Result<Range<u64>> {
        let start = self.position;
        let mut last = 0;
        loop {
            let at = self.advance(1)?;
            let window = self.window_at(at, 1)?;
            let found = memchr::memchr(b'\n', window);
            let passed = &window[..found.unwrap_or(window.len())];
            last = passed.last().copied().unwrap_or(last);
            self.position = at + passed.len() as u64;
            if found.is_some() {
                break;
            }
        }
        let len = self.position - start;
        self.position += 1;
        Ok(start..start + len - u64::from(last == b'\r' && self.drops_cr(start)?))
    }

    /// Whether a CR at the end of the line whose argument starts at `start` is part of the line end.
    fn drops_cr(&self, start: u64) -> Result<bool> {
        if self.file.slice(start - 1, 1).read()?[..] != *b"V" {
            return Ok(true);
        }
        // Old versions of Python did not escape CR in a `V` line, so it may be the string's own.
        // The next line, which stores the string in the memo, shows how lines end.
        let next = self.file.slice(self.position, 24).read()?;
        Ok(memchr::memchr(b'\n', &next).is_some_and(|end| next[..end].ends_with(b"\r")))
    }

    fn word(&mut self) -> Result<String> {
        let line = self.line().and_then(|range| self.kept(range))?;
        if line.len() > LONGEST_WORD {
            return Err(Error::corrupt("the pickle is damaged: a number or name does not end"));
        }
        Ok(escaped(&line.read()?).into_owned())
    }

    fn number<T: FromStr>(&mut self) -> Result<T> {
        let word = self.word()?;
        word.parse().map_err(|_| no_number(&word))
    }

    fn decimal_integer(&mut self) -> Result<Instruction> {
        let word = self.word()?;
        let digits = word.trim_end_matches('L');
        let is_integer =
            || digits.trim_start_matches('-').bytes().all(|byte| byte.is_ascii_digit());
        match digits.parse() {
            Ok(flag @ (0 | 1)) if digits.len() == 2 => {
                Ok(Instruction::Push(Value::Bool(flag == 1)))
            }
            Ok(value) => Ok(integer(value)),
            Err(_) if digits.len() > 1 && is_integer() => Ok(HUGE_INTEGER),
            Err(_) => Err(no_number(&word)),
        }
    }

    fn global(&mut self) -> Result<Box<Global>> {
        Ok(Global::new(self.word()?, self.word()?))
    }

    fn quoted_string(&mut self) -> Result<Instruction> {
        let range = self.line()?;
        let line = self.kept(range.clone())?;
        let len = line.len();
        let quote = line.slice(0, 1).read()?;
        if len < 2 || !b"'\"".contains(&quote[0]) || line.slice(len - 1, 1).read()? != quote {
            return Err(Error::corrupt("the pickle is damaged: a string has no quotes"));
        }
        Ok(Instruction::String(Span::bytes(range.start + 1..range.end - 1, Spelling::Quoted)))
    }

    #[inline(always)]
    pub fn instruction(&mut self) -> Result<Instruction> {
        use Instruction::*;
        use Take::{Last, SinceMark};
        let bytes = |range| String(Span::bytes(range, Spelling::Plain));
        let text = |range| String(Span::text(range, Spelling::Utf8));
        let [opcode] = self.array()?;
        Ok(match opcode {
            b'N' => Push(Value::None),
            0x88 | 0x89 => Push(Value::Bool(opcode == 0x88)),
            b'K' => integer(self.unsigned::<1>()?.into()),
            b'M' => integer(self.unsigned::<2>()?.into()),
            b'J' => integer(i32::from_le_bytes(self.array()?).into()),
            b'I' | b'L' => self.decimal_integer()?,
            0x8a => self.binary_integer::<1>()?,
            0x8b => self.binary_integer::<4>()?,
            b'G' => Push(Value::Float(f64::from_be_bytes(self.array()?))),
            b'F' => Push(Value::Float(self.number()?)),
            b'U' | b'C' => bytes(self.counted::<1>()?),
            b'T' | b'B' => bytes(self.counted::<4>()?),
            0x8e | 0x96 => bytes(self.counted::<8>()?),
            b'S' => self.quoted_string()?,
            0x8c => text(self.counted::<1>()?),
            b'X' => text(self.counted::<4>()?),
            0x8d => text(self.counted::<8>()?),
            b'V' => String(Span::text(self.line()?, Spelling::Escaped)),
            b')' => Tuple(Last(0)),
            0x85..=0x87 => Tuple(Last(usize::from(opcode - 0x84))),
            b't' => Tuple(SinceMark),
            b']' | 0x8f => List(Last(0)),
            b'l' | 0x91 => List(SinceMark),
            b'}' => Dict(Last(0)),
            b'd' => Dict(SinceMark),
            b'a' => Append(Last(1)),
            b'e' => Append(SinceMark),
            b's' => SetItems(Last(2)),
            b'u' => SetItems(SinceMark),
            0x90 => Append(SinceMark),
            b'1' => Discard(SinceMark),
            b'c' => Global(self.global()?),
            0x93 => GlobalFromStack,
            b'R' | 0x81 => Call(Last(2)),
            0x92 => Call(Last(3)),
            b'i' => Instantiate(Some(self.global()?)),
            b'o' => Instantiate(None),
            b'b' => SetState,
            b'Q' => PersistentId,
            b'P' => self.line().map(|_| KEPT_ELSEWHERE)?,
            0x82 => self.array::<1>().map(|_| KEPT_ELSEWHERE)?,
            0x83 => self.array::<2>().map(|_| KEPT_ELSEWHERE)?,
            0x84 => self.array::<4>().map(|_| KEPT_ELSEWHERE)?,
            0x97 => KEPT_ELSEWHERE,
            b'p' => Remember(Some(self.number()?)),
            b'q' => Remember(Some(self.unsigned::<1>()?)),
            b'r' => Remember(Some(self.unsigned::<4>()?)),
            0x94 => Remember(None),
            b'g' => Recall(self.number()?),
            b'h' => Recall(self.unsigned::<1>()?),
            b'j' => Recall(self.unsigned::<4>()?),
            b'(' => Mark,
            b'2' => Duplicate,
            b'0' => Pop,
            b'.' => Stop,
            0x80 => match self.unsigned::<1>()? {
                0..=3 => Nothing,
                4 | 5 => LateProtocol,
                other => return Err(Error::unsupported(format!("pickle protocol {other}"))),
            },
            0x95 => self.array::<8>().map(|_| Nothing)?,
            0x98 => Nothing,
            _ => {
                let cause = format!("not a pickle, or a damaged one: {opcode:#04x} is no opcode");
                return Err(Error::corrupt(cause));
            }
        })
    }
}

const HUGE_INTEGER: Instruction = Instruction::Opaque("an integer of more than 64 bits");
const KEPT_ELSEWHERE: Instruction = Instruction::Opaque("something that is kept outside the file");

fn no_number(word: &str) -> Error {
    Error::corrupt(format!("the pickle is damaged: {} is no number", quoted(word.as_bytes())))
}

#[inline]
fn integer(value: i128) -> Instruction {
    let signed = i64::try_from(value).map(Value::Int);
    signed.or(u64::try_from(value).map(Value::Unsigned)).map_or(HUGE_INTEGER, Instruction::Push)
}

/// An integer in two's complement, of any length.
fn binary_integer(region: &Region) -> Result<Instruction> {
    if region.len() > 16 {
        return Ok(HUGE_INTEGER);
    }
    let bytes = region.read()?;
    let is_negative = bytes.last().is_some_and(|&high| high >= 0x80);
    let mut wide = [if is_negative { 0xff } else { 0 }; 16];
    wide[..bytes.len()].copy_from_slice(&bytes);
    Ok(integer(i128::from_le_bytes(wide)))
}
