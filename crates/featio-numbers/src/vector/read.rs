//! Reads lines a batch at a time: scan, copy to slots, convert, and then accept the clean lines.

use std::cell::Cell;

use super::Element;
use super::convert::Converter;
use super::rows::Accepted;
use super::scan::{BLOCK, BLOCKS, Batch};
use super::shape::Shape;
use super::short::Shorts;
use super::simd::{Job, Simd};
use crate::{Layout, Progress, lines};

/// The first batch is small, because all of it may be wasted on an unclean first line.
const FIRST_BLOCKS: usize = 12;
/// The batches for which a shape is kept once a sample has proved too hopeful.
const HOLD: usize = 32;

/// About 150 KiB, kept for each thread so that a call on one short line has nothing to set up.
struct Workspace(Batch, Converter, Shorts);

thread_local! {
    static WORKSPACE: Cell<Option<Box<Workspace>>> = const { Cell::new(None) };
}

impl Workspace {
    #[cold]
    #[inline(never)]
    fn new() -> Box<Self> {
        Box::new(Workspace(Batch::EMPTY, Converter::EMPTY, Shorts::EMPTY))
    }
}

pub(super) struct Read<'a, T> {
    pub text: &'a [u8],
    pub layout: &'a Layout,
    pub out: &'a mut Vec<T>,
}

impl<T: Element> Job for Read<'_, T> {
    type Output = Progress;

    #[inline(always)]
    fn run<V: Simd>(self) -> Progress {
        let Read { text, layout, out } = self;
        let kept = WORKSPACE.try_with(Cell::take).ok().flatten();
        let mut workspace = kept.unwrap_or_else(Workspace::new);
        let Workspace(batch, converter, shorts) = &mut *workspace;
        batch.restart();
        let mut accepted = Accepted::new(out.len());
        // The scan has checked a single column.
        let width = layout.width.filter(|&width| width != 1 || layout.separator.is_some());
        let (mut shape, mut hold) = (Shape::default(), 0);
        let (mut at, mut blocks) = (0, FIRST_BLOCKS);
        // The scan sees an LF just after the text, which ends the last line.
        while at <= text.len() {
            let (rest, first) = (&text[at..], out.len());
            V::outlined(
                #[inline(always)]
                || batch.scan::<V>(rest, blocks, layout),
            );
            match hold {
                0 => shape = Shape::of_sample::<V>(batch, layout.point),
                _ => hold -= 1,
            }
            let bad_token = loop {
                if shape.is_short() {
                    if shorts.append::<V, T>(shape.has(Shape::MINUS), batch, out) {
                        break None;
                    }
                    (shape, hold) = (shape.after_short(), HOLD);
                    continue;
                }
                converter.append::<V, T>(shape, batch, layout.point, out);
                match finish::<V, T>(batch, rest, layout, shape, converter, &mut out[first..]) {
                    Finished::All => break None,
                    Finished::Until(bad_token) => break Some(bad_token),
                    Finished::Needs(wider) => (shape, hold) = (wider, HOLD),
                }
                out.truncate(first);
            };
            let fault = bad_token.into_iter().chain(batch.misplaced).min();
            batch.cut(fault.unwrap_or(rest.len() + 1));
            let fits = V::outlined(
                #[inline(always)]
                || accepted.extend::<V>(batch, at, first, width),
            );
            if !fits || fault.is_some() {
                break;
            }
            at += batch.blocks * BLOCK;
            blocks = BLOCKS;
        }
        // A thread that is ending has nowhere to keep it.
        let _ = WORKSPACE.try_with(|kept| kept.set(Some(workspace)));
        out.truncate(accepted.values);
        accepted.within(text)
    }
}

enum Finished {
    All,
    /// The token at this position is not clean.
    Until(usize),
    /// Converting again for this shape is cheaper than going on.
    Needs(Shape),
}

/// Gives the tokens that the kernel left to the scalar parser.
#[inline(always)]
fn finish<V: Simd, T: Element>(
    batch: &Batch,
    text: &[u8],
    layout: &Layout,
    shape: Shape,
    converter: &mut Converter,
    values: &mut [T],
) -> Finished {
    let (mut block, mut needed, mut misfits, mut hopeless) = (0, shape, 0, 0);
    while let Some(index) = converter.left.pop().filter(|&index| index < values.len()) {
        let position = batch.position(index, &mut block);
        let token = match batch.token_length::<V>(position) {
            Some(length) => &text[position..][..length],
            None => lines::token_at(&text[position..], layout),
        };
        let Some(value) = lines::clean_value(token, layout) else {
            return Finished::Until(position);
        };
        values[index] = value;
        // After many tokens that no wider kernel would read, the rest are taken to be the same.
        if hopeless > 16 + 4 * misfits {
            continue;
        }
        let found = Shape::of_token(token, layout.point);
        needed = needed | found;
        misfits += usize::from(!shape.has(found));
        hopeless += usize::from(shape.has(found));
        if misfits > 2 + values.len() / 64 {
            return Finished::Needs(needed);
        }
    }
    Finished::All
}
