//! The zip archive that an npz is written to. The zip crate takes no bytes that were deflated on
//! several threads, and cannot change a member's start once its shape is known.
//!
//! | Part | Content |
//! | --- | --- |
//! | Each member | `PK\3\4`, the shared fields, its name, its sizes, and then its bytes |
//! | Directory | For each member `PK\1\2`, the shared fields, its name, its sizes and its offset |
//! | End | `PK\6\6` and `PK\6\7`, which say where the directory is, and the short `PK\5\6` |
//!
//! Sizes and offsets stand in zip64's extra field, as NumPy writes them, so any size fits.

use std::fs::File;
use std::io::{self, BufWriter, Seek, SeekFrom, Write};

use crc32fast::Hasher;

use crate::base::error::{Error, Result};
use crate::base::options::ReadOptions;
use crate::format::kit::deflating::{LAST_BLOCK, Packing, deflate_parts, worth_deflating};
use crate::format::{field, patch};

/// Bytes that are deflated by themselves, or written between two looks at the progress hook.
pub const STEP: usize = 1 << 20;
/// Version 4.5, which brought zip64.
const VERSION: [u8; 2] = [45, 0];
const UNIX: u8 = 3;
const UTF8_NAME: u16 = 1 << 11;
/// The time and date of 1980-01-01, so that equal arrays make equal files.
const EPOCH: [u8; 4] = [0, 0, 0x21, 0];
const REGULAR_FILE: u32 = 0o100_644 << 16;
/// Stands for a number that is in the extra field.
const ELSEWHERE: [u8; 4] = [0xff; 4];

/// Fails unless an array of this name would come back under it.
pub fn check_name(name: &str) -> Result<()> {
    let file_name = format!("{name}.npy");
    // Python ends a member's name at a NUL, which could make two names one.
    if name.contains('\0') || file_name.len() > u16::MAX.into() || !super::is_file(&file_name) {
        return Err(Error::unsupported(format!("npz cannot hold the name \"{name}\""))
            .with_hint("change it with --rename"));
    }
    Ok(())
}

/// The member that is being written.
#[derive(Default)]
struct Member {
    name: String,
    offset: u64,
    /// Its npy header, which is never deflated, so that another of its length can replace it.
    head: Vec<u8>,
    /// The checksum and the number of the bytes after the head.
    checksum: Hasher,
    len: u64,
}

impl Member {
    /// The fields that a member's own header shares with the directory, up to the name. The extra
    /// field after the name holds `numbers` of 64 bits.
    fn shared_fields(&self, is_deflated: bool, numbers: &[u64]) -> (Vec<u8>, Vec<u8>) {
        let mut checksum = Hasher::new();
        checksum.update(&self.head);
        checksum.combine(&self.checksum);
        let flags = if self.name.is_ascii() { 0 } else { UTF8_NAME };
        let method = if is_deflated { 8 } else { 0 };
        let extra =
            [&[1, 0, size_of_val(numbers) as u8, 0], bytemuck::cast_slice(numbers)].concat();
        let fields: [&[u8]; 9] = [
            &VERSION,
            &flags.to_le_bytes(),
            &[method, 0],
            &EPOCH,
            &checksum.finalize().to_le_bytes(),
            &ELSEWHERE,
            &ELSEWHERE,
            &(self.name.len() as u16).to_le_bytes(),
            &[extra.len() as u8, 0],
        ];
        (fields.concat(), [self.name.as_bytes(), &extra].concat())
    }

    /// All up to the end of the head, and the entry in the directory, if the member ends at `end`.
    fn headers(&self, is_deflated: bool, end: u64) -> Result<(Vec<u8>, Vec<u8>)> {
        const FIXED_BYTES: u64 = 50;
        let size = self.head.len() as u64 + self.len;
        let stored = end.saturating_sub(self.offset + FIXED_BYTES + self.name.len() as u64);
        let (fields, named) = self.shared_fields(is_deflated, &[size, stored]);
        let mut own = [b"PK\x03\x04", &fields[..], &named].concat();
        if is_deflated {
            // This starts a block that holds its bytes as they are.
            let len: u16 = field(self.head.len(), "an array's header")?;
            own.extend([&[0], &len.to_le_bytes()[..], &(!len).to_le_bytes()].concat());
        }
        own.extend(&self.head);
        let (fields, named) = self.shared_fields(is_deflated, &[size, stored, self.offset]);
        let listed: [&[u8]; 7] = [
            b"PK\x01\x02",
            &[VERSION[0], UNIX],
            &fields,
            &[0; 6],
            &REGULAR_FILE.to_le_bytes(),
            &ELSEWHERE,
            &named,
        ];
        Ok((own, listed.concat()))
    }
}

/// Takes the bytes of one member after the other, and fails soon after the caller has asked to stop.
pub struct Archive {
    file: BufWriter<File>,
    compress: bool,
    run: ReadOptions,
    member: Option<Member>,
    /// The member's bytes that are not deflated yet.
    waiting: Vec<u8>,
    directory: Vec<u8>,
    members: u64,
}

impl Archive {
    pub fn new(file: File, compress: bool, run: &ReadOptions) -> Self {
        let (file, run) = (BufWriter::new(file), run.clone());
        Self {
            file,
            compress,
            run,
            member: None,
            waiting: Vec::new(),
            directory: Vec::new(),
            members: 0,
        }
    }

    /// Starts the member for the array of this name, with the npy header `head`.
    pub fn start(&mut self, name: &str, head: Vec<u8>) -> Result<()> {
        check_name(name)?;
        self.end_member()?;
        let offset = self.file.stream_position()?;
        let member = Member { name: format!("{name}.npy"), offset, head, ..Member::default() };
        self.file.write_all(&member.headers(self.compress, 0)?.0)?;
        self.member = Some(member);
        Ok(())
    }

    /// Gives the member that is being written another npy header of the same length.
    pub fn replace_head(&mut self, head: &[u8]) {
        self.member.iter_mut().for_each(|member| member.head.copy_from_slice(head));
    }

    fn deflate_waiting(&mut self) -> Result<()> {
        let append = |packed: &[u8]| Ok(self.file.write_all(packed)?);
        deflate_parts((&self.waiting, STEP), Packing::Blocks, &self.run, append)?;
        self.waiting.clear();
        Ok(())
    }

    fn end_member(&mut self) -> Result<()> {
        let Some(member) = self.member.take() else { return Ok(()) };
        if self.compress {
            self.deflate_waiting()?;
            self.file.write_all(&LAST_BLOCK)?;
        }
        let end = self.file.stream_position()?;
        let (own, listed) = member.headers(self.compress, end)?;
        patch(&mut self.file, member.offset, &own)?;
        self.file.seek(SeekFrom::Start(end))?;
        self.directory.extend(listed);
        self.members += 1;
        Ok(())
    }

    pub fn finish(mut self) -> Result<()> {
        self.end_member()?;
        let Self { mut file, directory, members, .. } = self;
        let (start, len) = (file.stream_position()?, directory.len() as u64);
        file.write_all(&directory)?;
        // NumPy knows an archive without members by the short end alone.
        if members > 0 {
            let wide = [members, members, len, start].map(u64::to_le_bytes).concat();
            let end: [&[u8]; 9] = [
                b"PK\x06\x06",
                &44u64.to_le_bytes(),
                &VERSION,
                &VERSION,
                &[0; 8],
                &wide,
                b"PK\x06\x07\0\0\0\0",
                &(start + len).to_le_bytes(),
                &1u32.to_le_bytes(),
            ];
            file.write_all(&end.concat())?;
        }
        let count = u16::try_from(members).unwrap_or(u16::MAX).to_le_bytes();
        let [len, start] =
            [len, start].map(|own| u32::try_from(own).map_or(ELSEWHERE, u32::to_le_bytes));
        file.write_all(
            &[&b"PK\x05\x06\0\0\0\0"[..], &count, &count, &len, &start, &[0; 2]].concat(),
        )?;
        Ok(file.flush()?)
    }

    /// Adds some of `bytes` to the member, and says how many.
    fn add(&mut self, bytes: &[u8]) -> Result<usize> {
        let round = worth_deflating(STEP, &self.run);
        let bytes = &bytes[..bytes.len().min(STEP).min(round - self.waiting.len())];
        let member = self.member.as_mut().expect("a member has been started");
        member.checksum.update(bytes);
        member.len += bytes.len() as u64;
        if self.compress {
            self.waiting.extend(bytes);
        } else {
            self.file.write_all(bytes)?;
        }
        if self.waiting.len() == round {
            self.deflate_waiting()?;
        }
        self.run.report(0, 0).map(|()| bytes.len())
    }
}

impl Write for Archive {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.add(bytes).map_err(io::Error::other)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
