//! From a cell to its colour, and the bar that explains it.

use super::grid::{Errors, Mean};
use crate::ops::preview::palette::{Colour, NOT_FINITE, WHITE, colour, mix, scale_ends};

/// From the least error to the greatest.
pub const MISMATCH: [Colour; 2] = [[255, 150, 30], [205, 0, 0]];
pub const TOLERATED: [Colour; 2] = [[235, 238, 242], [150, 165, 185]];
/// Where an array has ended.
const NO_VALUE: Colour = [250, 245, 220];

pub trait Scale<Cell> {
    fn colour(&self, cell: &Cell) -> Colour;
    /// The bar's colours, side by side, at a fraction of its height.
    fn bar(&self, along: f64) -> Vec<Colour>;
    /// The bar's labels, evenly spaced from its foot to its top.
    fn labels(&self) -> Vec<String>;
}

/// The least and the greatest of some numbers.
fn range(numbers: impl Iterator<Item = f64>) -> Option<(f64, f64)> {
    let ends = numbers.map(|number| (number, number));
    ends.reduce(|(low, high), (number, _)| (low.min(number), high.max(number)))
}

/// Where a number lies between two. Halving first keeps the widest range from overflowing.
fn fraction(number: f64, (low, high): (f64, f64)) -> f64 {
    if high > low { (number / 2.0 - low / 2.0) / (high / 2.0 - low / 2.0) } else { 1.0 }
}

/// Five evenly spaced numbers of a range.
fn quarters((low, high): (f64, f64)) -> [f64; 5] {
    [0.0, 0.25, 0.5, 0.75, 1.0].map(|along| low * (1.0 - along) + high * along)
}

/// One linear scale for both arrays, so that a colour means the same in each.
pub struct ValueScale((f64, f64));

impl ValueScale {
    pub fn new<'a>(cells: impl Iterator<Item = &'a Mean>) -> Self {
        Self(scale_ends(cells.filter_map(Mean::get)).unwrap_or((0.0, 0.0)))
    }
}

impl Scale<Mean> for ValueScale {
    fn colour(&self, cell: &Mean) -> Colour {
        match cell.get() {
            None => NO_VALUE,
            Some(mean) if mean.is_finite() => colour(fraction(mean, self.0).clamp(0.0, 1.0)),
            Some(_) => NOT_FINITE,
        }
    }

    fn bar(&self, along: f64) -> Vec<Colour> {
        vec![colour(along)]
    }

    fn labels(&self) -> Vec<String> {
        let (low, high) = self.0;
        let size = low.abs().max(high.abs());
        // Enough decimals to tell neighbouring labels apart.
        let decimals = (2.0 - (high - low).log10().floor()).max(0.0);
        let label = |number: f64| match decimals {
            _ if number.abs() <= (high - low) / 2000.0 => "0".into(),
            ..=5.0 if size < 1e5 => format!("{number:.*}", decimals as usize),
            _ => format!("{number:.2e}"),
        };
        quarters(self.0).map(label).into()
    }
}

/// A logarithmic scale, as errors span many powers of ten. It holds the logarithms' range.
pub struct ErrorScale(Option<(f64, f64)>);

impl ErrorScale {
    pub fn new<'a>(cells: impl Iterator<Item = &'a Errors>) -> Self {
        let errors = cells.filter_map(|cell| match *cell {
            Errors::Tolerated(error) | Errors::Mismatch(error) if error > 0.0 => {
                Some(error.log10())
            }
            _ => None,
        });
        // At least one power of ten, so that the bar has a direction.
        Self(range(errors).map(|(low, high)| (low.min(high - 1.0), high)))
    }

    fn along(&self, error: f64) -> f64 {
        self.0.map_or(1.0, |range| fraction(error.log10(), range))
    }
}

impl Scale<Errors> for ErrorScale {
    fn colour(&self, cell: &Errors) -> Colour {
        match *cell {
            Errors::NoValue => NO_VALUE,
            Errors::Tolerated(0.0) => WHITE,
            Errors::Tolerated(error) => mix(TOLERATED, self.along(error)),
            Errors::Mismatch(error) => mix(MISMATCH, self.along(error)),
            Errors::NotFinite => NOT_FINITE,
        }
    }

    fn bar(&self, along: f64) -> Vec<Colour> {
        match self.0 {
            Some(_) => vec![mix(TOLERATED, along), mix(MISMATCH, along)],
            None => vec![WHITE],
        }
    }

    fn labels(&self) -> Vec<String> {
        let label = |power: f64| format!("{:.1e}", 10f64.powf(power));
        self.0.map_or(vec!["0".into()], |range| quarters(range).map(label).into())
    }
}
