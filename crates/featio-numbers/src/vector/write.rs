//! Prints rows a chunk at a time: widen to `f64`, spell, and lay the numbers end to end.

use super::doubles::Doubles;
use super::simd::{Job, Simd};
use super::spell::{CHUNK, Chunk};
use super::templates::{FIXED, MOST_DECIMALS, SHORTEST, Templates};
use super::{Element, Kind};
use crate::Rows;

/// The most bytes of a row end.
const LONGEST_END: usize = 4;
/// The scalar printer is done with fewer `f64` before the kernel has cleared its chunk.
const FEWEST_DOUBLES: usize = 4;

/// The text of a chunk of values, ready to be laid out.
///
/// # Safety
/// `put` must write within `ROOM` bytes, and fill all but the last of the bytes that it counts,
/// which are from 1 to `ROOM` + 1.
pub(super) unsafe trait Spelt: Copy {
    const ROOM: usize;

    /// Writes a value's text, and gives its length with the separator that will follow. `None`
    /// leaves the value to the scalar printer.
    ///
    /// # Safety
    /// `to` must be writable for `ROOM` bytes.
    unsafe fn put<V: Simd>(self, index: usize, to: *mut u8) -> Option<usize>;
}

// SAFETY: a template has 16 bytes, and its length counts no more than those and a separator.
unsafe impl<const N: usize> Spelt for (&Chunk, &Templates<N>) {
    const ROOM: usize = 16;

    #[inline(always)]
    unsafe fn put<V: Simd>(self, index: usize, to: *mut u8) -> Option<usize> {
        let (chunk, templates) = self;
        let template = chunk.templates[index] as usize;
        let &length = templates.lengths.get(template).filter(|&&length| length > 0)?;
        let shuffle = templates.shuffles[template];
        let mut text = V::shuffle(chunk.digits[index], shuffle);
        text.iter_mut().zip(shuffle).for_each(|(byte, pick)| *byte = byte.wrapping_sub(pick));
        // SAFETY: the caller vouches for the room.
        unsafe { to.cast::<[u8; 16]>().write(text) };
        Some(length.into())
    }
}

pub(super) struct Write<'a, T> {
    values: &'a [T],
    rows: &'a Rows<'a>,
    out: &'a mut Vec<u8>,
}

impl<'a, T: Element> Write<'a, T> {
    /// `None` if no kernel prints this type in this way.
    pub(super) fn new(values: &'a [T], rows: &'a Rows, out: &'a mut Vec<u8>) -> Option<Self> {
        let has_kernel = match rows.decimals {
            _ if T::KIND != Kind::Float => true,
            Some(decimals) => decimals <= MOST_DECIMALS,
            None if size_of::<T>() == 8 => values.len() >= FEWEST_DOUBLES,
            None => size_of::<T>() == 4,
        };
        has_kernel.then_some(Write { values, rows, out })
    }
}

impl<T: Element> Job for Write<'_, T> {
    type Output = ();

    #[inline(always)]
    fn run<V: Simd>(self) {
        let mut writer = Writer::new(self.rows, self.out);
        match self.rows.decimals {
            _ if T::KIND != Kind::Float => writer.fixed::<V, T>(self.values, 0),
            Some(decimals) => writer.fixed::<V, T>(self.values, decimals),
            None if size_of::<T>() == 4 => writer.singles::<V, T>(self.values),
            None => writer.doubles::<V, T>(self.values),
        }
    }
}

#[inline(always)]
fn widen<T: Element>(values: &[T], wide: &mut [u64; CHUNK]) {
    for (wide, value) in wide.iter_mut().zip(values) {
        *wide = value.widen().to_bits();
    }
}

/// Out of line, so that all types share one copy.
#[inline(always)]
fn spell_fixed<V: Simd>(chunk: &mut Chunk, count: usize, decimals: usize) {
    V::outlined(
        #[inline(always)]
        move || chunk.fixed::<V>(count, decimals),
    );
}

struct Writer<'a> {
    out: &'a mut Vec<u8>,
    decimals: Option<usize>,
    separator: u8,
    end: [u8; LONGEST_END],
    end_length: usize,
    width: usize,
    /// The values that the current row still takes.
    left: usize,
}

impl<'a> Writer<'a> {
    fn new(rows: &Rows, out: &'a mut Vec<u8>) -> Self {
        let mut end = [0; LONGEST_END];
        end[..rows.end.len()].copy_from_slice(rows.end);
        let width = if rows.width == 0 { usize::MAX } else { rows.width };
        Writer {
            out,
            decimals: rows.decimals,
            separator: rows.separator,
            end,
            end_length: rows.end.len(),
            width,
            left: width,
        }
    }

    #[inline(always)]
    fn fixed<V: Simd, T: Element>(&mut self, values: &[T], decimals: usize) {
        let mut chunk = Chunk::EMPTY;
        for values in values.chunks(CHUNK) {
            widen(values, &mut chunk.values);
            spell_fixed::<V>(&mut chunk, values.len(), decimals);
            self.write::<V, T>(values, (&chunk, &FIXED[decimals]));
        }
    }

    #[inline(always)]
    fn singles<V: Simd, T: Element>(&mut self, values: &[T]) {
        let mut chunk = Chunk::EMPTY;
        for values in values.chunks(CHUNK) {
            widen(values, &mut chunk.values);
            chunk.shortest::<V>(values.len());
            self.write::<V, T>(values, (&chunk, &SHORTEST));
        }
    }

    #[inline(always)]
    fn doubles<V: Simd, T: Element>(&mut self, values: &[T]) {
        let mut doubles = Doubles::EMPTY;
        for values in values.chunks(CHUNK) {
            widen(values, &mut doubles.values);
            doubles.spell::<V>(values.len());
            self.write::<V, T>(values, &doubles);
        }
    }

    /// Appends a chunk of values, with the scalar printer for those that were not spelt.
    #[inline(always)]
    fn write<V: Simd, T: Element>(&mut self, values: &[T], spelt: impl Spelt) {
        let mut done = 0;
        loop {
            done = self.append::<V, _>(spelt, done, values.len());
            let Some(value) = values.get(done) else { break };
            value.print(self.decimals, self.out);
            self.end_value();
            done += 1;
        }
    }

    fn end_value(&mut self) {
        self.left -= 1;
        if self.left == 0 {
            self.out.extend_from_slice(&self.end[..self.end_length]);
            self.left = self.width;
        } else {
            self.out.push(self.separator);
        }
    }

    /// Appends the values from `index` on, and gives the first that was not spelt, or `count`.
    #[inline(always)]
    fn append<V: Simd, S: Spelt>(&mut self, spelt: S, index: usize, count: usize) -> usize {
        V::outlined(
            #[inline(always)]
            move || self.lay_out::<V, S>(spelt, index, count.min(CHUNK)),
        )
    }

    #[inline(always)]
    fn lay_out<V: Simd, S: Spelt>(&mut self, spelt: S, mut index: usize, count: usize) -> usize {
        self.out.reserve((count - index) * (S::ROOM + LONGEST_END));
        let Writer { separator, end, end_length, width, mut left, .. } = *self;
        let start = self.out.spare_capacity_mut().as_mut_ptr().cast::<u8>();
        let mut to = start;
        'chunk: while index < count {
            let first = index;
            let last = count.min(index.saturating_add(left));
            while index < last {
                // SAFETY: there is room for each value and a row end.
                let Some(length) = (unsafe { spelt.put::<V>(index, to) }) else {
                    left -= index - first;
                    break 'chunk;
                };
                // SAFETY: as above.
                unsafe {
                    to = to.add(length);
                    to.sub(1).write(separator);
                }
                index += 1;
            }
            left -= last - first;
            if left == 0 {
                // SAFETY: this replaces the separator just written, within that value's room.
                unsafe {
                    to.sub(1).cast::<[u8; LONGEST_END]>().write(end);
                    to = to.sub(1).add(end_length);
                }
                left = width;
            }
        }
        self.left = left;
        // SAFETY: every byte from `start` up to `to` was written.
        unsafe { self.out.set_len(self.out.len() + to.offset_from_unsigned(start)) };
        index
    }
}
