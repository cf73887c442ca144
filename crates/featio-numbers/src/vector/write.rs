//! Prints rows a chunk at a time: widen to `f64`, spell, and lay the numbers end to end.

use super::simd::{Job, Simd};
use super::spell::{CHUNK, Chunk};
use super::templates::{FIXED, MOST_DECIMALS, SHORTEST, Templates};
use super::{Element, Kind};
use crate::Rows;

/// The most that one value writes: a template, then a separator or a row end.
const ROOM: usize = 16 + 4;

pub(super) struct Write<'a, T> {
    values: &'a [T],
    rows: &'a Rows<'a>,
    /// `None` for the shortest digits of `f32`.
    decimals: Option<usize>,
    out: &'a mut Vec<u8>,
}

impl<'a, T: Element> Write<'a, T> {
    /// `None` if no kernel prints this type in this way.
    pub(super) fn new(values: &'a [T], rows: &'a Rows, out: &'a mut Vec<u8>) -> Option<Self> {
        let decimals = match rows.decimals {
            _ if T::KIND != Kind::Float => Some(0),
            Some(decimals) if decimals <= MOST_DECIMALS => Some(decimals),
            None if size_of::<T>() == 4 => None,
            _ => return None,
        };
        Some(Write { values, rows, decimals, out })
    }
}

impl<T: Element> Job for Write<'_, T> {
    type Output = ();

    #[inline(always)]
    fn run<V: Simd>(self) {
        let Write { values, rows, decimals, out } = self;
        let mut chunk = Chunk::EMPTY;
        let mut writer = Writer::new(rows, out);
        for values in values.chunks(CHUNK) {
            for (wide, value) in chunk.values.iter_mut().zip(values) {
                *wide = value.widen().to_bits();
            }
            spell::<V>(&mut chunk, values.len(), decimals);
            let mut done = 0;
            loop {
                done = lay_out::<V>(&mut writer, &chunk, done..values.len(), decimals);
                let Some(value) = values.get(done) else { break };
                value.print(rows.decimals, writer.out);
                writer.end_value();
                done += 1;
            }
        }
    }
}

#[inline(always)]
fn spell<V: Simd>(chunk: &mut Chunk, count: usize, decimals: Option<usize>) {
    V::outlined(
        #[inline(always)]
        move || match decimals {
            Some(decimals) => chunk.fixed::<V>(count, decimals),
            None => chunk.shortest::<V>(count),
        },
    );
}

#[inline(always)]
fn lay_out<V: Simd>(
    writer: &mut Writer,
    chunk: &Chunk,
    range: std::ops::Range<usize>,
    decimals: Option<usize>,
) -> usize {
    V::outlined(
        #[inline(always)]
        move || match decimals {
            Some(decimals) => {
                writer.append::<V, _>(chunk, range.start, range.end, &FIXED[decimals])
            }
            None => writer.append::<V, _>(chunk, range.start, range.end, &SHORTEST),
        },
    )
}

struct Writer<'a> {
    out: &'a mut Vec<u8>,
    separator: u8,
    end: [u8; 4],
    end_length: usize,
    width: usize,
    /// The values that the current row still takes.
    left: usize,
}

impl<'a> Writer<'a> {
    fn new(rows: &Rows, out: &'a mut Vec<u8>) -> Self {
        let mut end = [0; 4];
        end[..rows.end.len()].copy_from_slice(rows.end);
        let width = if rows.width == 0 { usize::MAX } else { rows.width };
        Writer {
            out,
            separator: rows.separator,
            end,
            end_length: rows.end.len(),
            width,
            left: width,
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

    /// Appends the values from `index` on, and gives the first that has no template, or `count`.
    #[inline(always)]
    fn append<V: Simd, const N: usize>(
        &mut self,
        chunk: &Chunk,
        mut index: usize,
        count: usize,
        templates: &Templates<N>,
    ) -> usize {
        let count = count.min(CHUNK);
        self.out.reserve((count - index) * ROOM);
        let Writer { separator, end, end_length, width, mut left, .. } = *self;
        let start = self.out.spare_capacity_mut().as_mut_ptr().cast::<u8>();
        let mut to = start;
        'chunk: while index < count {
            let (first, last) = (index, count.min(index.saturating_add(left)));
            while index < last {
                let template = chunk.templates[index] as usize;
                let Some(&length @ 1..) = templates.lengths.get(template) else {
                    left -= index - first;
                    break 'chunk;
                };
                let shuffle = templates.shuffles[template];
                let mut text = V::shuffle(chunk.digits[index], shuffle);
                text.iter_mut()
                    .zip(shuffle)
                    .for_each(|(byte, pick)| *byte = byte.wrapping_sub(pick));
                // SAFETY: `ROOM` bytes were reserved for each value, and a length is at most 17.
                unsafe {
                    to.cast::<[u8; 16]>().write(text);
                    to = to.add(length.into());
                    to.sub(1).write(separator);
                }
                index += 1;
            }
            left -= last - first;
            if left == 0 {
                // SAFETY: this replaces the separator just written, within that value's `ROOM`.
                unsafe {
                    to.sub(1).cast::<[u8; 4]>().write(end);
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
