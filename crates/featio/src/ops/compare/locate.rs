//! From offsets among all values to positions in an array.

use crate::records::product;

/// The sizes of a shape that are not 1.
pub fn long_axes(shape: &[usize]) -> Vec<usize> {
    shape.iter().copied().filter(|&size| size != 1).collect()
}

/// Whether a shape is a list, which matches any shape of its size.
pub fn is_flat(shape: &[usize]) -> bool {
    long_axes(shape).len() < 2
}

/// The position of an offset in an array of `shape`.
pub fn index_of(offset: usize, shape: &[usize]) -> Vec<usize> {
    let mut index = vec![0; shape.len()];
    let mut rest = offset;
    for (position, &size) in index.iter_mut().zip(shape).rev() {
        *position = rest % size;
        rest /= size;
    }
    index
}

/// The smallest box around some values of an array, whose number of records is not known yet.
pub struct Bounds {
    record_shape: Vec<usize>,
    /// The start and the end on each axis. Empty until there is a value.
    axes: Vec<(usize, usize)>,
}

impl Bounds {
    pub fn new(record_shape: &[usize]) -> Self {
        Self { record_shape: record_shape.to_vec(), axes: Vec::new() }
    }

    /// Grows to hold the values that do not match, among those from the offset `start` on.
    pub fn add_mismatches(&mut self, start: usize, matches: &[bool]) {
        let row = self.record_shape.last().copied().unwrap_or(usize::MAX);
        let mut offset = start;
        let mut rest = matches;
        // Within a row, only the first and the last mismatch matter.
        while !rest.is_empty() {
            let in_row = &rest[..(row - offset % row).min(rest.len())];
            if let Some(first) = in_row.iter().position(|&matches| !matches) {
                let last = in_row.iter().rposition(|&matches| !matches).unwrap_or(first);
                self.add(offset + first);
                self.add(offset + last);
            }
            offset += in_row.len();
            rest = &rest[in_row.len()..];
        }
    }

    /// Grows to hold the value at an offset.
    pub fn add(&mut self, offset: usize) {
        self.axes.resize(self.record_shape.len() + 1, (usize::MAX, 0));
        let sizes = self.record_shape.iter().rev().chain(&[usize::MAX]);
        let mut rest = offset;
        for ((start, end), &size) in self.axes.iter_mut().rev().zip(sizes) {
            *start = (*start).min(rest % size);
            *end = (*end).max(rest % size + 1);
            rest /= size;
        }
    }

    /// The shape of the array, now that it is known to hold `values`.
    pub fn shape(&self, values: usize) -> Vec<usize> {
        let records = values.checked_div(product(&self.record_shape)).unwrap_or(0);
        [&[records], &self.record_shape[..]].concat()
    }

    pub fn into_axes(self) -> Option<Vec<(usize, usize)>> {
        (!self.axes.is_empty()).then_some(self.axes)
    }
}

/// A box as NumPy would slice it.
pub fn slices(axes: &[(usize, usize)]) -> String {
    let slices: Vec<_> = axes.iter().map(|(start, end)| format!("{start}:{end}")).collect();
    format!("[{}]", slices.join(", "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_box_of_every_run_is_that_of_its_values() {
        let shape = [3, 2, 4];
        for start in 0..24 {
            for end in start + 1..=24 {
                let mut bounds = Bounds::new(&shape[1..]);
                let matches: Vec<_> = (start..24).map(|offset| offset >= end).collect();
                bounds.add_mismatches(start, &matches);
                let along = |axis: usize| {
                    let stride = [8, 4, 1][axis];
                    let positions = || (start..end).map(|offset| offset / stride % shape[axis]);
                    (positions().min().unwrap(), positions().max().unwrap() + 1)
                };
                assert_eq!(bounds.into_axes(), Some(vec![along(0), along(1), along(2)]));
            }
        }
    }
}
