//! Finding out whether a result would match with its axes reversed, as after cuBLAS, Fortran or
//! MATLAB, which keep a matrix column by column.

use super::Pair;
use super::block::Block;
use super::locate::{is_flat, long_axes};
use super::report::{Comparison, Tolerance};
use super::score::{Score, Verdicts};
use super::side::Side;
use crate::base::error::Result;
use crate::base::values::{Values, with_vec};
use crate::records::product;

/// The most values of the result that are held, and so tried.
const MOST_HELD: usize = 1 << 22;

pub fn hint(pair: &Pair, tolerance: &Tolerance, report: &Comparison) -> Result<Option<String>> {
    let shapes = candidates(report);
    if shapes.is_empty() || !could_explain(tolerance, report) {
        return Ok(None);
    }
    let held = first_values(Side::open(&pair.actual)?)?;
    for shape in shapes {
        if matches_reversed(&held, Side::open(&pair.expected)?, &shape, tolerance)? {
            return Ok(Some(wording(held.len(), report.count)));
        }
    }
    Ok(None)
}

/// Whether the failure is one that reversing the axes could mend, and the values held could show so.
fn could_explain(tolerance: &Tolerance, report: &Comparison) -> bool {
    // What fails only beyond the values that are held may well be symmetric up to there.
    let fails_early = report.first.first().is_some_and(|first| first.offset < MOST_HELD / 2);
    let norm = report.rel_l2_error.zip(tolerance.rel_l2);
    let actual = long_axes(&report.actual_shape);
    let expected = long_axes(&report.expected_shape);
    fails_early
        || norm.is_some_and(|(error, most)| error > most)
        || (actual != expected && actual.iter().eq(expected.iter().rev()))
}

fn wording(tried: usize, count: usize) -> String {
    let extent =
        if tried < count { format!(", in the {tried} values tried") } else { String::new() };
    format!(
        "the transpose would match{extent}: one side may be column-major, as cuBLAS's arrays are"
    )
}

/// The shapes that the expected values may have. A list says nothing of its own, so it may be
/// either way round. Two lists can only be tried as a square.
fn candidates(report: &Comparison) -> Vec<Vec<usize>> {
    let count = report.count;
    if product(&report.actual_shape) != product(&report.expected_shape) {
        return Vec::new();
    }
    if is_flat(&report.index_shape) {
        let side = count.isqrt();
        return if side > 1 && side * side == count { vec![vec![side, side]] } else { Vec::new() };
    }
    let shape = long_axes(&report.index_shape);
    let reversed = shape.iter().rev().copied().collect();
    let mut shapes = vec![shape, reversed];
    shapes.dedup();
    shapes
}

fn first_values(mut side: Side) -> Result<Values> {
    let mut held = Values::new(side.schema.dtype);
    while let count @ 1.. = side.available()?.min(MOST_HELD - held.len()) {
        held.push_bytes(side.bytes(count))?;
        side.advance(count);
    }
    Ok(held)
}

/// Where the value at a row-major offset lies in column-major order.
fn column_major(offset: usize, shape: &[usize]) -> usize {
    let mut rest = offset;
    let mut moved = 0;
    for &size in shape.iter().rev() {
        moved = moved * size + rest % size;
        rest /= size;
    }
    moved
}

/// Whether the expected array of `shape` passes against the held values, taken as column-major.
fn matches_reversed(
    held: &Values,
    mut expected: Side,
    shape: &[usize],
    tolerance: &Tolerance,
) -> Result<bool> {
    let mut score = Score::new(tolerance, [held.dtype(), expected.schema.dtype]);
    let mut ours = Block::default();
    let mut theirs = Block::default();
    let mut verdicts = Verdicts::default();
    while let count @ 1.. = expected.available()? {
        let moved = (0..count).map(|ahead| (ahead, column_major(expected.position + ahead, shape)));
        let (aheads, offsets): (Vec<_>, Vec<_>) =
            moved.filter(|(_, offset)| *offset < held.len()).unzip();
        with_vec!(held, vec => ours.fill(offsets.iter().map(|&offset| vec[offset])));
        expected.pick(&aheads, &mut theirs);
        score.add(&ours, &theirs, score.atol(expected.epsilon()), &mut verdicts);
        if score.has_too_many_for(held.len()) {
            return Ok(false);
        }
        expected.advance(count);
    }
    Ok(score.reasons().is_empty())
}
