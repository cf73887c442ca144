//! An array of any size and shape, boiled down to the cells of a panel.

use std::ops::Range;

use crate::ops::compare::locate::{index_of, long_axes};
use crate::records::product;

/// A last axis this short holds the channels of a pixel, which then share a cell.
const MOST_CHANNELS: usize = 4;
/// A list this short is one row.
const LONGEST_ROW: usize = 64;

/// An array laid out in rows and columns.
#[derive(Clone)]
pub struct Matrix {
    /// The axes that are stacked as rows. None for a list, which is wrapped like text.
    row_axes: Vec<usize>,
    rows: usize,
    columns: usize,
    channels: usize,
}

impl Matrix {
    pub fn new(shape: &[usize]) -> Self {
        let mut axes = long_axes(shape);
        let count = product(&axes).max(1);
        if axes.len() < 2 || axes.contains(&0) {
            let side = count.isqrt();
            let columns = match count {
                ..=LONGEST_ROW => count,
                _ if side * side == count => side,
                _ => side.next_power_of_two(),
            };
            return Self {
                row_axes: Vec::new(),
                rows: count.div_ceil(columns),
                columns,
                channels: 1,
            };
        }
        let has_channels = axes.len() > 2 && axes[axes.len() - 1] <= MOST_CHANNELS;
        let channels = axes.pop_if(|_| has_channels).unwrap_or(1);
        let columns = axes.pop().unwrap_or(1);
        Self { rows: product(&axes), row_axes: axes, columns, channels }
    }

    fn place(&self, offset: usize) -> (usize, usize) {
        let pixel = offset / self.channels;
        (pixel / self.columns, pixel % self.columns)
    }

    /// The rows of each of the planes that are stacked, if there are several.
    pub fn plane_rows(&self) -> Option<usize> {
        self.row_axes.last().copied().filter(|_| self.row_axes.len() > 1)
    }

    /// A row's index on the stacked axes, or in a list the offset of its first value.
    pub fn row_label(&self, row: usize) -> String {
        if self.row_axes.is_empty() {
            return (row * self.columns).to_string();
        }
        let index: Vec<_> = index_of(row, &self.row_axes).iter().map(usize::to_string).collect();
        index.join(",")
    }

    /// In a list, a column adds to the row's offset.
    pub fn column_label(&self, column: usize) -> String {
        let is_wrapped = self.row_axes.is_empty() && self.rows > 1;
        format!("{}{column}", if is_wrapped { "+" } else { "" })
    }
}

/// The rows or the columns that a grid shows, and how many cells they share.
pub struct Axis {
    pub shown: Range<usize>,
    pub cells: usize,
}

impl Axis {
    fn whole(size: usize, most_cells: usize) -> Self {
        Self { shown: 0..size, cells: size.min(most_cells) }
    }

    /// The focus is near the start, since it is the first of its kind and the rest follow it.
    fn around(focus: usize, size: usize, most_cells: usize) -> Self {
        let cells = size.min(most_cells);
        let start = focus.saturating_sub(cells / 4).min(size - cells);
        Self { shown: start..start + cells, cells }
    }

    fn cell_of(&self, position: usize) -> Option<usize> {
        let shown = &self.shown;
        shown.contains(&position).then(|| (position - shown.start) * self.cells / shown.len())
    }
}

pub struct Grid<Cell> {
    pub matrix: Matrix,
    pub rows: Axis,
    pub columns: Axis,
    /// Row by row.
    pub cells: Vec<Cell>,
}

impl<Cell: Clone + Default> Grid<Cell> {
    fn new(matrix: Matrix, rows: Axis, columns: Axis) -> Self {
        Self { cells: vec![Cell::default(); rows.cells * columns.cells], matrix, rows, columns }
    }

    /// All values, in at most `side` by `side` cells.
    pub fn whole(matrix: Matrix, side: usize) -> Self {
        let rows = Axis::whole(matrix.rows, side);
        let columns = Axis::whole(matrix.columns, side);
        Self::new(matrix, rows, columns)
    }

    /// At most `side` by `side` values around one, in a cell each.
    pub fn around(matrix: Matrix, offset: usize, side: usize) -> Self {
        let (row, column) = matrix.place(offset);
        let rows = Axis::around(row, matrix.rows, side);
        let columns = Axis::around(column, matrix.columns, side);
        Self::new(matrix, rows, columns)
    }

    /// The cell that shows the value at an offset, if one does.
    pub fn cell_of(&mut self, offset: usize) -> Option<&mut Cell> {
        let (row, column) = self.matrix.place(offset);
        let cell = self.rows.cell_of(row)? * self.columns.cells + self.columns.cell_of(column)?;
        Some(&mut self.cells[cell])
    }
}

/// The mean of a cell's values.
#[derive(Clone, Default)]
pub struct Mean {
    sum: f64,
    count: f64,
}

impl Mean {
    pub fn add(&mut self, value: f64) {
        self.sum += value;
        self.count += 1.0;
    }

    pub fn get(&self) -> Option<f64> {
        (self.count > 0.0).then(|| self.sum / self.count)
    }
}

/// The worst of a cell's values. A mean would drown one mismatch among its thousand neighbours.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub enum Errors {
    #[default]
    NoValue,
    Tolerated(f64),
    Mismatch(f64),
    /// A mismatch with NaN or infinity, which has no size.
    NotFinite,
}

impl Errors {
    pub fn add(&mut self, matches: bool, error: f64) {
        let added = match matches {
            true => Self::Tolerated(error),
            false if error > 0.0 => Self::Mismatch(error),
            false => Self::NotFinite,
        };
        if added > *self {
            *self = added;
        }
    }

    pub fn is_mismatch(self) -> bool {
        matches!(self, Self::Mismatch(_) | Self::NotFinite)
    }
}
