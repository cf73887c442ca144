//! The worst error of each array, as bars in the reference's order on a logarithmic scale.

use super::canvas::{BLACK, Canvas, LINE_HEIGHT, shortened, text_width};
use super::scale::{MISMATCH, TOLERATED};
use super::{MARGIN, WIDTH, draw_verdict};
use crate::ops::compare::locate::long_axes;
use crate::ops::compare::{ArrayComparison, Comparison};
use crate::ops::preview::palette::{Colour, NOT_FINITE};

const LEFT: usize = 88;
const RIGHT: usize = WIDTH - 2 * MARGIN;
const TOP: usize = MARGIN + 4 * LINE_HEIGHT;
const FOOT: usize = TOP + 200;
const HEIGHT: usize = FOOT + 2 * LINE_HEIGHT + MARGIN;
/// The height of the bar of the least power of ten, so that it stands out from that of no error.
const LEAST_BAR: usize = 16;
const EQUAL_BAR: usize = 3;
/// The most pixels along the axis that one array gets.
const WIDEST: usize = 160;
const GRID: Colour = [225; 3];

/// The powers of ten at the foot and at the top.
struct Decades(i32, i32);

impl Decades {
    fn of(arrays: &[ArrayComparison]) -> Option<Self> {
        let errors = arrays.iter().map(|array| array.report.max_abs_error);
        let powers = errors.filter(|&error| error > 0.0).map(|error| error.log10().floor() as i32);
        Some(Self(powers.clone().min()?, powers.max()? + 1))
    }

    fn y_of(&self, power: f64) -> usize {
        let along = (power - f64::from(self.0)) / f64::from(self.1 - self.0);
        FOOT - LEAST_BAR - (along.clamp(0.0, 1.0) * (FOOT - LEAST_BAR - TOP) as f64) as usize
    }

    fn draw(&self, canvas: &mut Canvas) {
        let step = ((self.1 - self.0) as usize).div_ceil(8);
        for power in (self.0..=self.1).step_by(step) {
            let (y, label) = (self.y_of(power.into()), format!("1e{power}"));
            canvas.fill(LEFT..RIGHT, y..y + 1, GRID);
            canvas.text(LEFT - 8 - text_width(&label), y - 8, &label, BLACK);
        }
    }
}

/// The top and the colour of an array's bar. A failure that no error measures has the full height.
fn bar(report: &Comparison, decades: Option<&Decades>) -> (usize, Colour) {
    let has_size = report.max_abs_error > 0.0;
    let is_measured =
        report.ok || long_axes(&report.actual_shape) == long_axes(&report.expected_shape);
    match decades.filter(|_| has_size && is_measured) {
        Some(decades) => {
            let colour = if report.ok { TOLERATED[1] } else { MISMATCH[1] };
            (decades.y_of(report.max_abs_error.log10()), colour)
        }
        None if report.ok => (FOOT - EQUAL_BAR, TOLERATED[1]),
        None => (TOP, NOT_FINITE),
    }
}

/// `shown` is the array that the panels below will show.
pub fn draw(report: &Comparison, arrays: &[ArrayComparison], shown: Option<&str>) -> Canvas {
    let mut canvas = Canvas::new(WIDTH, HEIGHT);
    draw_verdict(&mut canvas, report, "");
    let legend = [
        (MISMATCH[1], "differs"),
        (TOLERATED[1], "matches"),
        (NOT_FINITE, "other shape, NaN, strings or unreadable"),
    ];
    canvas.text(
        MARGIN,
        MARGIN + LINE_HEIGHT,
        "each array's worst error, in the reference's order",
        BLACK,
    );
    super::draw_legend(&mut canvas, WIDTH / 2 - 80, MARGIN + LINE_HEIGHT, &legend);
    let decades = Decades::of(arrays);
    decades.iter().for_each(|decades| decades.draw(&mut canvas));
    canvas.text(LEFT - 8 - text_width("0"), FOOT - 8, "0", BLACK);

    let span = (RIGHT - LEFT).min(WIDEST * arrays.len());
    let x_of = |index: usize| LEFT + index * span / arrays.len().max(1);
    // Failures come last, so that they show where many arrays share a pixel.
    for is_ok in [true, false] {
        for (index, array) in arrays.iter().enumerate().filter(|(_, own)| own.report.ok == is_ok) {
            let (top, colour) = bar(&array.report, decades.as_ref());
            let gap = (x_of(index + 1) - x_of(index)) / 5;
            let left = x_of(index) + gap / 2;
            canvas.fill(left..(x_of(index + 1) - gap.div_ceil(2)).max(left + 1), top..FOOT, colour);
        }
    }
    canvas.fill(LEFT..RIGHT, FOOT..FOOT + 1, BLACK);
    canvas.fill(0..WIDTH, HEIGHT - 1..HEIGHT, GRID);

    // As many names as fit, on two lines in turn.
    let middle = |index: usize| (x_of(index) + x_of(index + 1)) / 2;
    let widest =
        arrays.iter().map(|own| text_width(&own.name)).max().unwrap_or(0).min(2 * WIDEST - 16);
    let step = ((widest + 16) * arrays.len()).div_ceil(2 * span.max(1)).max(1);
    let lines = if (widest + 16) * arrays.len() <= span { 1 } else { 2 };
    for (index, array) in arrays.iter().enumerate().step_by(step) {
        // A name that had to be moved off an edge would run into its neighbour.
        if !(widest / 2..WIDTH - widest / 2).contains(&middle(index)) {
            continue;
        }
        let top = FOOT + 6 + index / step % lines * LINE_HEIGHT;
        canvas.fill(middle(index)..middle(index) + 1, FOOT..top - 1, BLACK);
        centred(&mut canvas, middle(index), top, &shortened(&array.name, widest));
    }
    if let Some(index) = arrays.iter().position(|array| Some(array.name.as_str()) == shown) {
        let ArrayComparison { name, report } = &arrays[index];
        let (top, x) = (bar(report, decades.as_ref()).0, middle(index));
        canvas.fill(x..x + 1, TOP - LINE_HEIGHT / 2..top - 2, BLACK);
        let label = shortened(name, WIDTH / 2) + ", shown below";
        centred(&mut canvas, x, TOP - 3 * LINE_HEIGHT / 2, &label);
    }
    canvas
}

/// A text around `x`, or as near to that as the edges allow.
fn centred(canvas: &mut Canvas, x: usize, top: usize, text: &str) {
    let width = text_width(text);
    canvas.text(x.saturating_sub(width / 2).clamp(2, WIDTH - 2 - width), top, text, BLACK);
}
