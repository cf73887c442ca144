//! A picture of a comparison, in four panels: both arrays, their difference, and a close-up of it.
//! For containers, a chart of each array's error stands above the panels of one array.

mod canvas;
mod chart;
mod grid;
mod panel;
mod scale;

use self::canvas::{BLACK, Canvas, LINE_HEIGHT, shortened};
use self::grid::{Errors, Grid, Matrix, Mean};
use self::panel::Panel;
use self::scale::{ErrorScale, MISMATCH, TOLERATED, ValueScale};
use super::Pair;
use super::block::Block;
use super::by_name::Containers;
use super::locate::is_flat;
use super::report::{Comparison, Tolerance};
use super::score::{Score, Verdicts};
use super::side::{Side, Sides};
use crate::base::error::Result;
use crate::base::wording::tuple;
use crate::ops::preview::Image;
use crate::ops::preview::palette::{Colour, NOT_FINITE, WHITE};
use crate::records::product;

/// Rows and columns of the close-up.
const CLOSE_UP: usize = 32;
const MARGIN: usize = 12;
/// Room for the verdict, the box and the legend.
const HEADING: usize = 3 * LINE_HEIGHT + 2 * MARGIN;

struct Grids {
    actual: Grid<Mean>,
    expected: Grid<Mean>,
    errors: Grid<Errors>,
    close_up: Grid<Errors>,
}

const WIDTH: usize = 2 * panel::WIDTH;
const HEIGHT: usize = HEADING + 2 * panel::HEIGHT;

/// The heading and the four panels. `name` is that of the array, if it is one of several.
fn panels(pair: &Pair, tolerance: &Tolerance, report: &Comparison, name: &str) -> Result<Canvas> {
    let mut grids = Grids::new(report);
    grids.fill(Sides::open(pair)?, tolerance)?;
    let mut canvas = Canvas::new(WIDTH, HEIGHT);
    draw_heading(&mut canvas, report, name);
    grids.draw(&mut canvas, report);
    Ok(canvas)
}

pub fn draw(pair: &Pair, tolerance: &Tolerance, report: &Comparison) -> Result<Image> {
    panels(pair, tolerance, report, "").map(Into::into)
}

/// The close-up is of the first array of numbers that differs, or else of that with the worst error.
pub fn draw_by_name(
    containers: &Containers,
    tolerance: &Tolerance,
    report: &Comparison,
) -> Result<Image> {
    let arrays = report.by_name.as_ref().map_or(&[][..], |found| &found.arrays);
    let drawable = || arrays.iter().filter(|own| own.report.has_numbers && !own.report.is_sparse);
    let worst = || {
        drawable().rev().max_by(|a, b| a.report.max_abs_error.total_cmp(&b.report.max_abs_error))
    };
    let shown = drawable().find(|array| !array.report.ok).or_else(worst);
    let mut canvas = chart::draw(report, arrays, shown.map(|array| array.name.as_str()));
    if let Some(array) = shown {
        let [actual, expected] = [&containers.actual, &containers.expected].map(|side| {
            side.arrays.iter().find(|own| own.name == array.name).expect("both sides have it")
        });
        let pair = containers.pair(actual, expected, false)?;
        canvas.append(panels(&pair, tolerance, &array.report, &format!("{}: ", array.name))?);
    }
    Ok(canvas.into())
}

/// The shape to draw a side in. A list takes that of the other side, if it fits.
fn drawn_shape<'a>(own: &'a [usize], report: &'a Comparison) -> &'a [usize] {
    let fits = product(own) == product(&report.index_shape);
    if is_flat(own) && fits { &report.index_shape } else { own }
}

/// Adds a side's next `count` values to its grid, and leaves them in `block`.
fn add_values(grid: &mut Grid<Mean>, side: &Side, count: usize, block: &mut Block) {
    side.peek(count, block);
    for (offset, &value) in (side.position..).zip(&block.floats) {
        if let Some(cell) = grid.cell_of(offset) {
            cell.add(value);
        }
    }
}

fn add_errors(grid: &mut Grid<Errors>, start: usize, verdicts: &Verdicts) {
    for (offset, (&matches, &error)) in (start..).zip(verdicts.matches.iter().zip(&verdicts.errors))
    {
        if let Some(cell) = grid.cell_of(offset) {
            cell.add(matches, error.min(f64::MAX));
        }
    }
}

impl Grids {
    fn new(report: &Comparison) -> Self {
        let whole = |shape: &[usize]| Grid::whole(Matrix::new(shape), panel::SIDE);
        let matrix = Matrix::new(&report.index_shape);
        let focus = report.first.first().or(report.worst.as_ref()).map_or(0, |found| found.offset);
        Self {
            actual: whole(drawn_shape(&report.actual_shape, report)),
            expected: whole(drawn_shape(&report.expected_shape, report)),
            errors: Grid::whole(matrix.clone(), panel::SIDE),
            close_up: Grid::around(matrix, focus, CLOSE_UP),
        }
    }

    fn fill(&mut self, mut sides: Sides, tolerance: &Tolerance) -> Result<()> {
        let types = [sides.actual.schema.dtype, sides.expected.schema.dtype];
        let mut score = Score::new(tolerance, types);
        let mut actual = Block::default();
        let mut expected = Block::default();
        let mut verdicts = Verdicts::default();
        while let count @ 1.. = sides.available()? {
            add_values(&mut self.actual, &sides.actual, count, &mut actual);
            add_values(&mut self.expected, &sides.expected, count, &mut expected);
            let atol = score.atol(sides.expected.epsilon());
            score.add(&actual, &expected, atol, &mut verdicts);
            add_errors(&mut self.errors, sides.expected.position, &verdicts);
            add_errors(&mut self.close_up, sides.expected.position, &verdicts);
            sides.advance(count);
        }
        // The longer side is drawn whole.
        for (grid, mut side) in
            [(&mut self.actual, sides.actual), (&mut self.expected, sides.expected)]
        {
            while let count @ 1.. = side.available()? {
                add_values(grid, &side, count, &mut actual);
                side.advance(count);
            }
        }
        Ok(())
    }

    fn draw(&self, canvas: &mut Canvas, report: &Comparison) {
        let panel = |row: usize, column: usize| {
            Panel::new(column * panel::WIDTH, HEADING + row * panel::HEIGHT)
        };
        let values = ValueScale::new(self.actual.cells.iter().chain(&self.expected.cells));
        let title =
            |name: &str, shape: &[usize]| format!("{name} {}", tuple(drawn_shape(shape, report)));
        panel(0, 0).draw(canvas, &title("actual", &report.actual_shape), &self.actual, &values);
        panel(0, 1).draw(
            canvas,
            &title("expected", &report.expected_shape),
            &self.expected,
            &values,
        );

        let errors = ErrorScale::new(self.errors.cells.iter().chain(&self.close_up.cells));
        panel(1, 0).draw(canvas, "|actual - expected|, each pixel's worst", &self.errors, &errors);
        panel(1, 0).mark_mismatches(canvas, &self.errors, &errors);
        let focus = if report.first.is_empty() { "worst error" } else { "first mismatch" };
        let title = format!("close-up at the {focus}");
        panel(1, 1).draw(canvas, &title, &self.close_up, &errors);
    }
}

fn draw_verdict(canvas: &mut Canvas, report: &Comparison, name: &str) {
    let verdict = match report.ok {
        true => format!("{name}match"),
        false => format!("{name}different: {}", report.reasons.join("; ")),
    };
    let verdict = shortened(&verdict, WIDTH - 2 * MARGIN);
    canvas.text(MARGIN, MARGIN, &verdict, if report.ok { BLACK } else { MISMATCH[1] });
}

fn draw_heading(canvas: &mut Canvas, report: &Comparison, name: &str) {
    draw_verdict(canvas, report, name);
    let mut facts = format!("worst error {:.3e}", report.max_abs_error);
    if let Some(slices) = &report.mismatch_box {
        facts += &format!(", mismatches within {slices}");
    }
    canvas.text(MARGIN, MARGIN + LINE_HEIGHT, &facts, BLACK);

    let legend: [(Colour, &str); 4] = [
        (MISMATCH[1], "mismatch"),
        (TOLERATED[1], "within tolerance"),
        (WHITE, "equal"),
        (NOT_FINITE, "NaN or infinity"),
    ];
    draw_legend(canvas, MARGIN, MARGIN + 2 * LINE_HEIGHT, &legend);
}

fn draw_legend(canvas: &mut Canvas, mut left: usize, top: usize, legend: &[(Colour, &str)]) {
    for &(colour, meaning) in legend {
        canvas.fill(left..left + 12, top + 2..top + 14, BLACK);
        canvas.fill(left + 1..left + 11, top + 3..top + 13, colour);
        canvas.text(left + 18, top, meaning, BLACK);
        left += 42 + canvas::text_width(meaning);
    }
}
