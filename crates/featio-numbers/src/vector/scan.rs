//! The first pass of reading: where the tokens and lines of a batch of text are.
//!
//! Text is taken in blocks of 64 bytes, so that a `u64` has a bit for each byte. The pass also
//! makes a coded copy, which is padded and in which every delimiter looks the same:
//!
//! | Byte | Code |
//! | --- | --- |
//! | digit | its value |
//! | white space, line end, separator | `0xFF` |
//! | other ASCII | the byte XOR `0x30` |
//! | not ASCII | `0x7F` |

use super::masks::{Masks, bits};
use super::simd::{Simd, firsts};
use crate::Layout;

pub(super) const BLOCK: usize = 64;
/// The blocks of a full batch. All its working memory stays in the first-level cache.
pub(super) const BLOCKS: usize = 56;

/// Each white-space byte stands at the index of its low four bits; no other entry does.
const WHITE_SPACE: [u8; 16] = *b" \0\0\0\0\0\0\0\0\t\n\x0B\x0C\r\0\0";

pub(super) const fn code(byte: u8) -> u8 {
    byte ^ b'0'
}

#[repr(C, align(64))]
pub(super) struct Batch {
    /// A block of delimiters, the batch, a block for the tokens that cross its end, and junk.
    codes: [[u8; BLOCK]; BLOCKS + 3],
    delimiters: Masks,
    separators: Masks,
    returns: Masks,
    feeds: Masks,
    /// The first bytes of tokens.
    pub starts: Masks,
    /// The first bytes of line ends.
    pub ends: Masks,
    /// 1 where the last token, separator or line end up to the end of a block is a token.
    after_token: Masks,
    after_separator: Masks,
    /// The tokens that start before each block.
    pub before: [u32; BLOCKS + 1],
    pub blocks: usize,
    /// A bit for each block that has a line end.
    pub ended: u64,
    /// The most tokens that start in one block.
    pub densest: usize,
    /// The first byte at which separators and tokens fail to take turns.
    pub misplaced: Option<usize>,
    /// Where the next batch starts in memory.
    pub next: *const u8,
}

impl Batch {
    pub(super) const EMPTY: Batch = Batch {
        codes: [[0xFF; BLOCK]; _],
        delimiters: Masks::EMPTY,
        separators: Masks::EMPTY,
        returns: Masks::EMPTY,
        feeds: Masks::EMPTY,
        starts: Masks::EMPTY,
        ends: Masks::EMPTY,
        after_token: Masks::EMPTY,
        after_separator: Masks::EMPTY,
        before: [0; BLOCKS + 1],
        blocks: 0,
        ended: 0,
        densest: 0,
        misplaced: None,
        next: std::ptr::null(),
    };

    /// Makes the next batch the first of a text.
    #[inline(always)]
    pub(super) fn restart(&mut self) {
        (self.blocks, self.misplaced) = (0, None);
        self.delimiters.start_with(!0);
        self.returns.start_with(0);
        self.after_token.start_with(0);
        self.after_separator.start_with(0);
    }

    /// The codes from this block on.
    #[inline(always)]
    pub(super) fn codes(&self, block: usize) -> &[u8] {
        self.codes[1 + block..].as_flattened()
    }

    /// The codes after a block of delimiters.
    #[inline(always)]
    pub(super) fn padded_codes(&self) -> &[u8] {
        self.codes.as_flattened()
    }

    /// Whether the batch begins with the end of the last one's last token.
    #[inline(always)]
    pub(super) fn starts_inside_token(&self) -> bool {
        (self.delimiters.get(0) | self.starts.get(0)) & 1 == 0
    }

    pub(super) fn tokens(&self) -> usize {
        self.before[self.blocks] as usize
    }

    /// Forgets the line ends from `position` on.
    #[inline(always)]
    pub(super) fn cut(&mut self, position: usize) {
        let block = position / BLOCK;
        if block < self.blocks {
            let ends = self.ends.get(block) & ((1 << (position % BLOCK)) - 1);
            self.ends.set(block, ends);
            self.ended = self.ended & ((1 << block) - 1) | u64::from(ends != 0) << block;
        }
    }

    /// The tokens that start before this byte of this block.
    #[inline(always)]
    pub(super) fn tokens_before(&self, block: usize, byte: usize) -> usize {
        (self.before[block] + (self.starts.get(block) & ((1 << byte) - 1)).count_ones()) as usize
    }

    /// Where the token of this index starts. `block` is a cursor, for indices in rising order.
    #[inline(always)]
    pub(super) fn position(&self, token: usize, block: &mut usize) -> usize {
        while self.before[*block + 1] as usize <= token {
            *block += 1;
        }
        let earlier = self.before[*block] as usize..token;
        let starts = earlier.fold(self.starts.get(*block), |bits, _| bits & (bits - 1));
        *block * BLOCK + starts.trailing_zeros() as usize
    }

    /// The length of the token at this position, if it is less than a block.
    #[inline(always)]
    pub(super) fn token_length<V: Simd>(&self, position: usize) -> Option<usize> {
        let mut stops = 0;
        for at in (0..BLOCK / V::BYTES).map(|part| part * V::BYTES) {
            stops |= V::from_bytes(&self.codes(0)[position + at..]).top_bits8() << at;
        }
        (stops != 0).then_some(stops.trailing_zeros() as usize)
    }

    /// Takes up to `blocks` blocks of `text`, which follows the last batch and is followed by LFs.
    #[inline(always)]
    pub(super) fn scan<V: Simd>(&mut self, text: &[u8], blocks: usize, layout: &Layout) {
        let last = self.blocks;
        self.delimiters.carry(last);
        self.returns.carry(last);
        self.after_token.carry(last);
        self.after_separator.carry(last);
        let blocks = blocks.min(BLOCKS).min(text.len() / BLOCK + 1);
        self.blocks = blocks;
        self.next = text.as_ptr().wrapping_add(blocks * BLOCK);
        match layout.separator {
            None => self.classify::<V, false>(text, blocks, b' '),
            Some(separator) => self.classify::<V, true>(text, blocks, separator),
        }
        self.find_starts_and_ends::<V>(blocks);
        // Without a separator, two tokens in a row are misplaced only in a single column.
        if layout.separator.is_none() && layout.width == Some(1) {
            self.separators = Masks::EMPTY;
        }
        if layout.separator.is_some() || layout.width == Some(1) {
            self.find_last_marks::<V>(blocks);
            self.misplaced =
                self.find_misplaced::<V>(blocks, layout.closing && layout.separator.is_some());
        }
        let (mut tokens, mut counts) = (0, 1u64);
        for block in 0..blocks {
            let count = self.starts.get(block).count_ones();
            tokens += count;
            counts |= 1 << count;
            self.before[block + 1] = tokens;
        }
        self.densest = counts.ilog2() as usize;
    }

    #[inline(always)]
    fn classify<V: Simd, const SEPARATED: bool>(
        &mut self,
        text: &[u8],
        blocks: usize,
        separator: u8,
    ) {
        let separator = V::splat8(separator);
        let (whole, rest) = text.as_chunks::<BLOCK>();
        for (block, bytes) in whole.iter().take(blocks).enumerate() {
            self.classify_block::<V, SEPARATED>(block, bytes, separator, true);
        }
        if let Some(bytes) = whole.get(blocks) {
            return self.classify_block::<V, SEPARATED>(blocks, bytes, separator, false);
        }
        let mut last = [b'\n'; BLOCK];
        last[..rest.len()].copy_from_slice(rest);
        self.classify_block::<V, SEPARATED>(whole.len(), &last, separator, whole.len() < blocks);
        if whole.len() < blocks {
            self.codes[1 + blocks] = [0xFF; BLOCK];
        }
    }

    #[inline(always)]
    fn classify_block<V: Simd, const SEPARATED: bool>(
        &mut self,
        block: usize,
        text: &[u8; BLOCK],
        separator: V,
        in_batch: bool,
    ) {
        let parts = BLOCK / V::BYTES;
        for part in 0..parts {
            let bytes = V::from_bytes(&text[part * V::BYTES..]);
            let separators = if SEPARATED { bytes.eq8(separator) } else { V::zero() };
            let delimiters = V::table(WHITE_SPACE).pick8(bytes).eq8(bytes) | separators;
            let codes = (bytes ^ V::splat8(b'0')).min8(V::splat8(0x7F)) | delimiters;
            codes.write_bytes(&mut self.codes[1 + block][part * V::BYTES..]);
            if in_batch {
                let part = block * parts + part;
                self.delimiters.store_part(part, delimiters);
                self.returns.store_part(part, bytes.eq8(V::splat8(b'\r')));
                self.feeds.store_part(part, bytes.eq8(V::splat8(b'\n')));
                if SEPARATED {
                    self.separators.store_part(part, separators);
                }
            }
        }
    }

    /// Here and below, a lane holds the mask of a block, and lanes beyond the batch hold junk.
    #[inline(always)]
    fn find_starts_and_ends<V: Simd>(&mut self, blocks: usize) {
        let mut ended = 0;
        for block in firsts::<V>(blocks.min(BLOCKS)) {
            let starts =
                self.delimiters.load_advanced::<V>(block).and_not(self.delimiters.load(block));
            let lone_feeds = self.feeds.load::<V>(block).and_not(self.returns.load_advanced(block));
            let ends = lone_feeds | self.returns.load(block);
            self.starts.store(block, starts);
            self.ends.store(block, ends);
            ended |= u64::from(ends.nonzero_lanes()) << block;
        }
        self.ended = ended & ((1 << blocks) - 1);
    }

    #[inline(always)]
    fn marks<V: Simd>(&self, block: usize) -> [V; 3] {
        [self.starts.load(block), self.separators.load(block), self.ends.load(block)]
    }

    #[inline(always)]
    fn find_last_marks<V: Simd>(&mut self, blocks: usize) {
        let mut marked = 0;
        for block in firsts::<V>(blocks.min(BLOCKS)) {
            let [starts, separators, ends] = self.marks::<V>(block);
            // Of two masks with no common bit, the greater has the last.
            self.after_token.store(block, starts.above(separators | ends).shr(63));
            self.after_separator.store(block, separators.above(starts | ends).shr(63));
            marked |= u64::from((starts | separators | ends).nonzero_lanes()) << block;
        }
        for block in bits(!marked & ((1 << blocks) - 1)) {
            self.after_token.set(block, self.after_token.previous(block));
            self.after_separator.set(block, self.after_separator.previous(block));
        }
    }

    #[inline(always)]
    fn find_misplaced<V: Simd>(&self, blocks: usize, closing: bool) -> Option<usize> {
        for block in firsts::<V>(blocks.min(BLOCKS)) {
            let [starts, separators, ends] = self.marks::<V>(block);
            // A carry runs from just after a mark, through the gap, and sets the bit of the next
            // mark.
            let gaps = V::splat(!0).and_not(starts | separators | ends);
            let after_token = gaps.add(starts.shl(1) | self.after_token.load_previous(block));
            let unfinished = match closing {
                true => after_token,
                false => gaps.add(separators.shl(1) | self.after_separator.load_previous(block)),
            };
            let wrong =
                (starts & after_token) | separators.and_not(after_token) | (ends & unfinished);
            let lanes = wrong.nonzero_lanes();
            if lanes != 0 {
                let lane = lanes.trailing_zeros() as usize;
                let position =
                    (block + lane) * BLOCK + wrong.to_array()[lane].trailing_zeros() as usize;
                return (block + lane < blocks).then_some(position);
            }
        }
        None
    }
}
