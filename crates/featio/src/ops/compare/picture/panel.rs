//! One panel: a title, a grid's cells, their axes and a colour bar.

use std::ops::Range;

use super::canvas::{BLACK, Canvas, LINE_HEIGHT, text_width};
use super::grid::{Axis, Errors, Grid};
use super::scale::{ErrorScale, Scale};
use crate::ops::preview::palette::WHITE;

/// Pixels along each side of the cells.
pub const SIDE: usize = 384;
/// Room for the rows' labels.
const LEFT: usize = 88;
const BAR_GAP: usize = 14;
const BAR_WIDTH: usize = 16;
const TICK: usize = 4;
pub const WIDTH: usize = LEFT + SIDE + BAR_GAP + BAR_WIDTH + 80;
pub const HEIGHT: usize = SIDE + 3 * LINE_HEIGHT;

/// No mismatch is drawn smaller than this many pixels a side.
const LEAST_MARK: usize = 3;
/// With at most this many cells of mismatches, each gets a ring too.
const MOST_RINGS: usize = 48;
const RING_RADIUS: usize = 12;

/// The pixels, from `start` on, of one of `parts` equal parts of a side.
fn pixels(start: usize, part: usize, parts: usize) -> Range<usize> {
    start + part * SIDE / parts..start + (part + 1) * SIDE / parts
}

/// Positions to label, each with its pixel. They are multiples of `unit` times a power of two, as
/// the edges of a GPU's tiles and warps are.
fn ticks(axis: &Axis, unit: usize, most: usize) -> impl Iterator<Item = (usize, usize)> {
    let Range { start, end } = axis.shown;
    let step = unit * (end - start).div_ceil(unit * most).next_power_of_two();
    let middle = move |position: usize| (2 * (position - start) + 1) * SIDE / (2 * (end - start));
    (start.next_multiple_of(step)..end)
        .step_by(step)
        .map(move |position| (position, middle(position)))
}

/// The top left corner of a panel's cells.
pub struct Panel {
    left: usize,
    top: usize,
}

impl Panel {
    /// The panel whose whole area starts at this corner.
    pub fn new(left: usize, top: usize) -> Self {
        Self { left: left + LEFT, top: top + LINE_HEIGHT + 4 }
    }

    pub fn draw<Cell>(
        &self,
        canvas: &mut Canvas,
        title: &str,
        grid: &Grid<Cell>,
        scale: &impl Scale<Cell>,
    ) {
        let Self { left, top } = *self;
        canvas.text(left, top - LINE_HEIGHT - 4, title, BLACK);
        // The frame stands off, so that a mismatch on the border does not merge with it.
        canvas.fill(left - 3..left + SIDE + 3, top - 3..top + SIDE + 3, BLACK);
        canvas.fill(left - 2..left + SIDE + 2, top - 2..top + SIDE + 2, WHITE);
        for (index, cell) in grid.cells.iter().enumerate() {
            let (xs, ys) = self.area(grid, index);
            canvas.fill(xs, ys, scale.colour(cell));
        }
        self.draw_axes(canvas, grid);
        self.draw_bar(canvas, scale);
    }

    fn area<Cell>(&self, grid: &Grid<Cell>, index: usize) -> (Range<usize>, Range<usize>) {
        let across = grid.columns.cells;
        (
            pixels(self.left, index % across, across),
            pixels(self.top, index / across, grid.rows.cells),
        )
    }

    fn draw_axes<Cell>(&self, canvas: &mut Canvas, grid: &Grid<Cell>) {
        let edge = self.left - 3 - TICK;
        let plane = grid.matrix.plane_rows().filter(|&rows| 2 * rows <= grid.rows.shown.len());
        for (row, pixel) in ticks(&grid.rows, plane.unwrap_or(1), 10) {
            let y = self.top + pixel;
            let label = grid.matrix.row_label(row);
            canvas.fill(edge..edge + TICK, y..y + 1, BLACK);
            canvas.text(edge.saturating_sub(text_width(&label) + 3), y - 8, &label, BLACK);
        }
        let edge = self.top + SIDE + 3;
        let widest = text_width(&grid.matrix.column_label(grid.columns.shown.end));
        for (column, pixel) in ticks(&grid.columns, 1, (SIDE / (widest + 12)).min(10)) {
            let x = self.left + pixel;
            let label = grid.matrix.column_label(column);
            canvas.fill(x..x + 1, edge..edge + TICK, BLACK);
            canvas.text(x - text_width(&label) / 2, edge + TICK + 1, &label, BLACK);
        }
    }

    fn draw_bar<Cell>(&self, canvas: &mut Canvas, scale: &impl Scale<Cell>) {
        let left = self.left + SIDE + BAR_GAP;
        let right = left + BAR_WIDTH;
        let foot = self.top + SIDE - 1;
        canvas.fill(left - 1..right + 1, self.top - 1..foot + 2, BLACK);
        for height in 0..SIDE {
            let colours = scale.bar(height as f64 / (SIDE - 1) as f64);
            let width = BAR_WIDTH / colours.len();
            for (x, colour) in (left..).step_by(width).zip(colours) {
                canvas.fill(x..x + width, foot - height..foot - height + 1, colour);
            }
        }
        let labels = scale.labels();
        for (index, label) in labels.iter().enumerate() {
            let y = foot - index * (SIDE - 1) / (labels.len() - 1).max(1);
            canvas.fill(right..right + TICK, y..y + 1, BLACK);
            canvas.text(right + TICK + 3, y - 8, label, BLACK);
        }
    }

    /// Makes mismatches that are a mere pixel large enough to be seen at a glance.
    pub fn mark_mismatches(&self, canvas: &mut Canvas, grid: &Grid<Errors>, scale: &ErrorScale) {
        let mismatches = || grid.cells.iter().enumerate().filter(|(_, cell)| cell.is_mismatch());
        let are_few = mismatches().count() <= MOST_RINGS;
        let grown = |pixels: &Range<usize>| match pixels.len() {
            LEAST_MARK.. => pixels.clone(),
            _ => pixels.start - 1..pixels.start - 1 + LEAST_MARK,
        };
        for (index, cell) in mismatches() {
            let (xs, ys) = self.area(grid, index);
            canvas.fill(grown(&xs), grown(&ys), scale.colour(cell));
            if are_few && xs.len().max(ys.len()) < RING_RADIUS / 2 {
                let middle = |pixels: Range<usize>| pixels.start + pixels.len() / 2;
                canvas.ring(middle(xs), middle(ys), RING_RADIUS, scale.colour(cell));
            }
        }
    }
}
