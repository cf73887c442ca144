//! Rectangular parts of an array, and copying values between them.

use std::ops::Range;

use crate::base::error::Result;
use crate::base::values::{Values, with_type};
use crate::records::product;

/// The side of the squares in which values are transposed, so that both sides stay in the cache.
const SQUARE: usize = 16;

/// A range of each axis. A block's values are always held in C order.
#[derive(Clone, PartialEq, Eq)]
pub struct Block(pub Vec<Range<usize>>);

/// The strides of an array whose last axis runs fastest.
pub fn c_strides(shape: &[usize]) -> Vec<usize> {
    (0..shape.len()).map(|axis| product(&shape[axis + 1..])).collect()
}

/// The items at the positions that `order` lists.
pub fn in_order<T: Clone>(items: &[T], order: &[usize]) -> Vec<T> {
    order.iter().map(|&at| items[at].clone()).collect()
}

/// A multiple of `grain` that holds about `values` values and fits into `shape`. An axis grows
/// only when all later ones are whole, so that the values stay as close together as they can.
pub fn grown(grain: &[usize], shape: &[usize], values: usize) -> Vec<usize> {
    let fitted = |(&own, &most): (&usize, &usize)| own.min(most).max(1);
    let mut step: Vec<usize> = grain.iter().zip(shape).map(fitted).collect();
    for axis in (0..step.len()).rev() {
        let factor = (values / product(&step)).max(1);
        step[axis] = (step[axis] * factor).min(shape[axis]).max(1);
        if step[axis] < shape[axis] {
            break;
        }
    }
    step
}

impl Block {
    pub fn whole(shape: &[usize]) -> Self {
        Self(shape.iter().map(|&size| 0..size).collect())
    }

    pub fn shape(&self) -> Vec<usize> {
        self.0.iter().map(Range::len).collect()
    }

    pub fn value_count(&self) -> usize {
        product(&self.shape())
    }

    #[must_use]
    pub fn with_range(mut self, axis: usize, range: Range<usize>) -> Self {
        self.0[axis] = range;
        self
    }

    #[must_use]
    pub fn overlap(&self, other: &Self) -> Self {
        let shared =
            |(a, b): (&Range<usize>, &Range<usize>)| a.start.max(b.start)..a.end.min(b.end);
        Self(self.0.iter().zip(&other.0).map(shared).collect())
    }

    /// The cells that the block touches in a grid of this `step`, in C order. They may reach
    /// beyond the block.
    pub fn cells(&self, step: &[usize]) -> impl ExactSizeIterator<Item = Self> + use<> {
        let touched =
            |(own, &step): (&Range<usize>, &usize)| own.start / step..own.end.div_ceil(step);
        let grid = Self(self.0.iter().zip(step).map(touched).collect());
        let step = step.to_vec();
        (0..grid.value_count()).map(move |mut index| {
            let mut cell = grid.clone();
            for (range, step) in cell.0.iter_mut().zip(&step).rev() {
                let start = (range.start + index % range.len()) * step;
                index /= range.len();
                *range = start..start.saturating_add(*step);
            }
            cell
        })
    }

    /// Where `part` starts among this block's values, if those have these `strides`.
    pub fn offset_of(&self, part: &Self, strides: &[usize]) -> usize {
        let starts = self.0.iter().zip(&part.0).map(|(own, part)| part.start - own.start);
        starts.zip(strides).map(|(start, stride)| start * stride).sum()
    }

    /// Overwrites this block's `values` with those that it shares with `other`.
    pub fn paste(&self, values: &mut Values, other: &Self, others_bytes: &[u8]) {
        let shared = self.overlap(other);
        let from = c_strides(&other.shape());
        let to = c_strides(&self.shape());
        if shared.value_count() > 0 {
            let skipped = other.offset_of(&shared, &from) * values.dtype().size();
            let moves = moves(&shared.shape(), &from, &to);
            copy(&moves, &others_bytes[skipped..], values, self.offset_of(&shared, &to));
        }
    }
}

/// The values of an array of `shape`, with its axes put in another `order`.
pub fn permuted(values: Values, shape: &[usize], order: &[usize]) -> Result<Values> {
    if order.iter().filter(|&&axis| shape[axis] > 1).is_sorted() {
        return Ok(values);
    }
    let from = in_order(&c_strides(shape), order);
    let shape = in_order(shape, order);
    let mut result = Values::zeros(values.dtype(), values.len())?;
    copy(&moves(&shape, &from, &c_strides(&shape)), values.as_bytes(), &mut result, 0);
    Ok(result)
}

/// One axis of a copy, with the distances between neighbours on either side, counted in values.
#[derive(Clone, Copy)]
pub struct Move {
    count: usize,
    from: usize,
    to: usize,
}

/// The axes of a copy, arranged so that the last two are those along which values lie closest.
pub fn moves(shape: &[usize], from: &[usize], to: &[usize]) -> Vec<Move> {
    let mut moves: Vec<Move> = Vec::new();
    for axis in (0..shape.len()).filter(|&axis| shape[axis] != 1) {
        let own = Move { count: shape[axis], from: from[axis], to: to[axis] };
        match moves.last_mut() {
            Some(outer) if outer.from == own.count * own.from && outer.to == own.count * own.to => {
                *outer = Move { count: outer.count * own.count, ..own };
            }
            _ => moves.push(own),
        }
    }
    if let Some((_, outer)) = moves.split_last_mut() {
        outer.sort_by_key(|own| std::cmp::Reverse(own.from));
    }
    moves
}

/// Copies values to those of `to` that start at `first`.
pub fn copy(moves: &[Move], from: &[u8], to: &mut Values, first: usize) {
    with_type!(to.dtype(), T => {
        let to = &mut to.as_bytes_mut().as_chunks_mut().0[first..];
        copy_items::<[u8; size_of::<T>()]>(moves, from.as_chunks().0, to)
    });
}

fn copy_items<T: Copy>(moves: &[Move], from: &[T], to: &mut [T]) {
    match *moves {
        [] => to[0] = from[0],
        [Move { count, from: 1, to: 1 }] => to[..count].copy_from_slice(&from[..count]),
        [only] => (0..only.count).for_each(|at| to[at * only.to] = from[at * only.from]),
        [down, across] if down.from < across.from => transpose(down, across, from, to),
        [outer, ..] => {
            for at in 0..outer.count {
                copy_items(&moves[1..], &from[at * outer.from..], &mut to[at * outer.to..]);
            }
        }
    }
}

fn transpose<T: Copy>(down: Move, across: Move, from: &[T], to: &mut [T]) {
    for top in (0..down.count).step_by(SQUARE) {
        for left in (0..across.count).step_by(SQUARE) {
            for row in top..down.count.min(top + SQUARE) {
                for column in left..across.count.min(left + SQUARE) {
                    to[row * down.to + column * across.to] =
                        from[row * down.from + column * across.from];
                }
            }
        }
    }
}
