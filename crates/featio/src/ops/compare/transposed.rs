//! Finding out whether a result would match with its axes in another order: reversed, as after
//! cuBLAS, Fortran or MATLAB, or as another framework keeps the kernel of a convolution.

use super::Pair;
use super::block::Block;
use super::locate::{is_flat, long_axes};
use super::report::{Comparison, Tolerance};
use super::score::{Score, Verdicts};
use super::side::Side;
use crate::base::error::Result;
use crate::base::values::{Values, with_vec};
use crate::base::wording::tuple;
use crate::records::product;

/// The most values of the result that are held, and so tried.
const MOST_HELD: usize = 1 << 22;

/// The most axes whose every order is tried.
const MOST_PERMUTED: usize = 5;

/// A way in which the actual values may lie.
struct Candidate {
    /// The expected array's shape.
    shape: Vec<usize>,
    /// For each of its axes, the step among the actual values.
    strides: Vec<usize>,
    /// The order of the actual axes that gives the expected ones, unless it is simply the reverse.
    axes: Option<Vec<usize>>,
}

impl Candidate {
    fn reversed(shape: Vec<usize>) -> Self {
        let strides = (0..shape.len()).map(|axis| product(&shape[..axis])).collect();
        Self { shape, strides, axes: None }
    }

    /// Where the actual side has the expected value of this offset.
    fn moved(&self, offset: usize) -> usize {
        let mut rest = offset;
        let mut moved = 0;
        for (&size, &stride) in self.shape.iter().zip(&self.strides).rev() {
            moved += rest % size * stride;
            rest /= size;
        }
        moved
    }

    fn wording(&self, tried: usize, count: usize) -> String {
        let extent =
            if tried < count { format!(", in the {tried} values tried") } else { String::new() };
        match &self.axes {
            Some(axes) => {
                format!(
                    "it would match transposed, with its axes in the order {}{extent}",
                    tuple(axes)
                )
            }
            None => format!(
                "the transpose would match{extent}: one side may be column-major, as cuBLAS's arrays are"
            ),
        }
    }
}

pub fn hint(pair: &Pair, tolerance: &Tolerance, report: &Comparison) -> Result<Option<String>> {
    if report.is_sparse || report.count == 0 || !could_explain(tolerance, report) {
        return Ok(None);
    }
    let mut candidates = Vec::from_iter(shapes(report).into_iter().map(Candidate::reversed));
    candidates.extend(permutations(&report.actual_shape, &report.expected_shape));
    if candidates.is_empty() {
        return Ok(None);
    }
    let held = first_values(Side::open(&pair.actual)?)?;
    for candidate in candidates {
        if matches(&held, Side::open(&pair.expected)?, &candidate, tolerance)? {
            return Ok(Some(candidate.wording(held.len(), report.count)));
        }
    }
    Ok(None)
}

/// The orders of the actual axes that give the expected shape, and that move some value.
fn permutations(actual: &[usize], expected: &[usize]) -> Vec<Candidate> {
    if actual.len() != expected.len() || !(3..=MOST_PERMUTED).contains(&actual.len()) {
        return Vec::new();
    }
    let mut orders = vec![Vec::new()];
    for &size in expected {
        let longer = |order: &Vec<usize>| {
            let free =
                (0..actual.len()).filter(|axis| actual[*axis] == size && !order.contains(axis));
            // Axes of one value are all alike.
            let free = free.take(if size == 1 { 1 } else { usize::MAX });
            Vec::from_iter(free.map(|axis| [order, &[axis][..]].concat()))
        };
        orders = orders.iter().flat_map(longer).collect();
    }
    orders.retain(|order| !order.iter().filter(|&&axis| actual[axis] > 1).is_sorted());
    let candidate = |axes: Vec<usize>| Candidate {
        shape: expected.to_vec(),
        strides: axes.iter().map(|&axis| product(&actual[axis + 1..])).collect(),
        axes: Some(axes),
    };
    orders.into_iter().map(candidate).collect()
}

/// Whether the failure is one that another order of the axes could mend, and the values held could show so.
fn could_explain(tolerance: &Tolerance, report: &Comparison) -> bool {
    // What fails only beyond the values that are held may well be symmetric up to there.
    let fails_early = report.first.first().is_some_and(|first| first.offset < MOST_HELD / 2);
    let norm = report.rel_l2_error.zip(tolerance.rel_l2);
    let actual = long_axes(&report.actual_shape);
    let expected = long_axes(&report.expected_shape);
    fails_early
        || norm.is_some_and(|(error, most)| error > most)
        || (actual != expected && !is_flat(&actual) && !is_flat(&expected))
}

/// The shapes that the expected values may have. A list says nothing of its own, so it may be
/// either way round. Two lists can only be tried as a square.
fn shapes(report: &Comparison) -> Vec<Vec<usize>> {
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

/// Whether the expected values pass against the held ones, if those lie as `candidate` says.
fn matches(
    held: &Values,
    mut expected: Side,
    candidate: &Candidate,
    tolerance: &Tolerance,
) -> Result<bool> {
    let mut score = Score::new(tolerance, [held.dtype(), expected.schema.dtype]);
    let mut ours = Block::default();
    let mut theirs = Block::default();
    let mut verdicts = Verdicts::default();
    while let count @ 1.. = expected.available()? {
        let moved = (0..count).map(|ahead| (ahead, candidate.moved(expected.position + ahead)));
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
