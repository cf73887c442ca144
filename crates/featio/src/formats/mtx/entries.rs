//! The lines below the sizes, gathered into a matrix.

use featio_numbers::Loss;

use super::clean::Clean;
use super::{Banner, Twins};
use crate::base::error::{Error, Place, Result};
use crate::base::values::{Dtype, Values, with_vec};
use crate::base::wording::{counted, quoted};
use crate::format::kit::array::{Array, region_of};
use crate::format::kit::fields::text::{Line, push_number, tokens, whole_number};
use crate::format::kit::sparse::{Sparse, list_for};
use crate::format::kit::strided::Strided;
use crate::records::{Event, Tally};

pub struct Entries {
    banner: Banner,
    /// A general array has values and no cells, since they follow from the order.
    matrix: Sparse,
    promised: usize,
    seen: usize,
    /// The cell of a triangular array's next value.
    next: [usize; 2],
    /// Whether an entry was stored below the diagonal, and whether one was above it.
    triangles: [bool; 2],
    tally: Tally,
}

impl Entries {
    /// The bytes of a cell and a value, of their mirror images, and of as much spare room.
    pub const MOST_FOR_A_TOKEN: usize = 4 * size_of::<([usize; 2], f64)>();

    pub fn new(banner: Banner, shape: [usize; 2], promised: usize, dtype: Dtype) -> Self {
        Self {
            banner,
            matrix: Sparse { shape, cells: Vec::new(), values: Values::new(dtype) },
            promised,
            seen: 0,
            next: [usize::from(banner.is_skew()), 0],
            triangles: [false; 2],
            tally: Tally::default(),
        }
    }

    /// What [`Clean::of`] needs to know beside the text.
    pub fn form(&self) -> (Banner, [usize; 2], Dtype) {
        (self.banner, self.matrix.shape, self.matrix.values.dtype())
    }

    /// Makes room for the entries that are promised, as far as a file of `size` bytes can hold them.
    /// Growing into fresh pages of the usual size would take longer than parsing does.
    pub fn reserve(&mut self, size: u64) -> Result<()> {
        let count = self.promised.min(size as usize / 8);
        let count = if self.banner.symmetry == "general" { count } else { 2 * count };
        with_vec!(&mut self.matrix.values, values => *values = list_for(count)?);
        if !self.banner.is_plain_array() {
            self.matrix.cells = list_for(count)?;
        }
        Ok(())
    }

    /// Adds the entries of clean lines, unless they are too many. Says whether it has.
    pub fn add_clean(&mut self, clean: &Clean) -> Result<bool> {
        if clean.values.len() > self.promised - self.seen {
            return Ok(false);
        }
        self.seen += clean.values.len();
        let Sparse { cells, values, .. } = &mut self.matrix;
        if self.banner.symmetry == "general" {
            cells.extend(&clean.cells);
            return values.push_bytes(clean.values.as_bytes()).map(|()| true);
        }
        with_vec!(values, values => {
            for (&[row, column], &value) in clean.cells.iter().zip(clean.values.as_slice().unwrap_or_default()) {
                cells.push([row, column]);
                values.push(value);
                if row != column {
                    self.triangles[usize::from(row < column)] = true;
                    cells.push([column, row]);
                    values.push(value);
                }
            }
        });
        Ok(true)
    }

    /// The memory that they take.
    pub fn bytes(&self) -> usize {
        size_of_val(&self.matrix.cells[..]) + self.matrix.values.as_bytes().len()
    }

    pub fn add(&mut self, line: Line) -> Result<()> {
        if self.banner.layout == "array" {
            return tokens(line.text).try_for_each(|token| {
                let cell = (!self.banner.is_plain_array()).then(|| self.next_in_triangle());
                self.push(cell, token, || line.place_of(token))
            });
        }
        let is_pattern = self.banner.field == "pattern";
        let mut fields = tokens(line.text);
        let [row, column, value, surplus] = std::array::from_fn(|_| fields.next());
        match (row, column, value, surplus) {
            (Some(row), Some(column), value, None) if value.is_none() == is_pattern => {
                let cell = [self.index(0, row, line)?, self.index(1, column, line)?];
                self.push(Some(cell), value.unwrap_or(b"1"), || {
                    value.map_or(line.place(), |value| line.place_of(value))
                })
            }
            _ => {
                let third = if is_pattern { "" } else { " value" };
                let cause = format!("{} is not \"row column{third}\"", quoted(line.text));
                Err(Error::corrupt(cause).at(line.place()))
            }
        }
    }

    fn index(&self, axis: usize, token: &[u8], line: Line) -> Result<usize> {
        let size = self.matrix.shape[axis];
        let index = whole_number(token).filter(|index| (1..=size).contains(index));
        index.map(|index| index - 1).ok_or_else(|| {
            let name = ["row", "column"][axis];
            Error::corrupt(format!("{} is not a {name} from 1 to {size}", quoted(token)))
                .at(line.place_of(token))
        })
    }

    /// Each column is listed from the diagonal down, or from just below it.
    fn next_in_triangle(&mut self) -> [usize; 2] {
        let [row, column] = self.next;
        self.next = match row + 1 < self.matrix.shape[0] {
            true => [row + 1, column],
            false => [column + 1 + usize::from(self.banner.is_skew()), column + 1],
        };
        [row, column]
    }

    fn push(
        &mut self,
        cell: Option<[usize; 2]>,
        token: &[u8],
        place: impl Fn() -> Place,
    ) -> Result<()> {
        if self.seen == self.promised {
            let cause = format!("too many values: the sizes promise {}", self.promised);
            return Err(Error::corrupt(cause).at(place()));
        }
        self.seen += 1;
        push_number(&mut self.matrix.values, token, &mut self.tally, &place)?;
        self.matrix.cells.extend(cell);
        let Some([row, column]) = cell else { return Ok(()) };
        if self.banner.symmetry == "general" || row == column {
            return Ok(());
        }
        self.triangles[usize::from(row < column)] = true;
        self.matrix.cells.push([column, row]);
        // Changing the sign in the text works for every type, and fails where that has no such value.
        let mirrored = match token {
            _ if !self.banner.is_skew() => token,
            [b'-', size @ ..] => size,
            [b'+', size @ ..] | size => &[b"-", size].concat(),
        };
        push_number(&mut self.matrix.values, mirrored, &mut Tally::default(), place)
    }

    /// Fails if the type has changed a number by more than rounding a fraction does.
    pub fn require_exact(&self) -> Result<()> {
        let is_changed = |event| matches!(event, Event::Lost(Loss::Inexact | Loss::Overflow));
        let Some(&(event, _, place)) = self.tally.events.iter().find(|own| is_changed(own.0))
        else {
            return Ok(());
        };
        let (cause, hint) = match (event, self.banner.field) {
            (Event::Lost(Loss::Overflow), _) => (
                "a number is too large for a float",
                "a float --dtype accepts infinity in its place",
            ),
            (_, "unsigned-integer") => {
                ("a number has more digits than a float keeps", "[--dtype u64] keeps all digits")
            }
            _ => (
                "a number has more digits than a float keeps",
                "[--dtype i64] keeps all digits, and a float --dtype rounds them",
            ),
        };
        Err(Error::unsupported(cause).at(place).with_hint(hint))
    }

    /// The entries that are the mirror images of others, and lie where the file lists one too.
    fn images_on_listed_cells(&self) -> Result<Vec<usize>> {
        let cells = &self.matrix.cells;
        // Off the diagonal, each entry is followed by its image.
        let off_diagonal = || (0..cells.len()).filter(|&at| cells[at][0] != cells[at][1]);
        let mut listed = list_for(cells.len() / 2)?;
        listed.extend(off_diagonal().step_by(2).map(|at| cells[at]));
        listed.sort_unstable();
        let mut images = list_for(listed.len())?;
        let is_listed = |&at: &usize| listed.binary_search(&cells[at]).is_ok();
        images.extend(off_diagonal().skip(1).step_by(2).filter(is_listed));
        Ok(images)
    }

    fn settle(&mut self, twins: Twins) -> Result<()> {
        if self.triangles != [true; 2] || twins == Twins::Summed {
            return Ok(());
        }
        let images = self.images_on_listed_cells()?;
        let Sparse { cells, values, .. } = &mut self.matrix;
        if let (Twins::Refused, Some(&first)) = (twins, images.first()) {
            let [row, column] = cells[first].map(|index| index + 1);
            return Err(Error::ambiguous(format!(
                "a {} matrix should store one triangle, but it lists both {column} {row} and {row} {column}",
                self.banner.symmetry
            ))
            .with_hint(
                "[--from mtx-listed] takes such entries as they are listed, and \
                 [--from mtx-summed] adds each to the other, as SciPy does",
            ));
        }
        let size = values.dtype().size();
        let mut kept = Values::new(values.dtype());
        let mut entries = values.as_bytes().chunks_exact(size).enumerate();
        let is_kept = |at: usize| images.binary_search(&at).is_err();
        entries.try_for_each(
            |(at, value)| if is_kept(at) { kept.push_bytes(value) } else { Ok(()) },
        )?;
        *values = kept;
        let mut places = 0..;
        cells.retain(|_| places.next().is_some_and(is_kept));
        Ok(())
    }

    /// `end` is where the file ends.
    pub fn into_array(mut self, end: Place, twins: Twins) -> Result<Array> {
        if self.seen < self.promised {
            let found = counted(self.seen, "value");
            let cause =
                format!("cut short: it has {found}, and the sizes promise {}", self.promised);
            return Err(Error::corrupt(cause).at(end));
        }
        self.settle(twins)?;
        let mut array = if self.banner.is_plain_array() {
            let Sparse { shape, values, .. } = self.matrix;
            let columns = Strided::fortran_order(values.dtype().into(), &shape);
            columns.array(region_of(values).into())?
        } else {
            self.matrix.array()?
        };
        array.warnings.extend(self.tally.summary());
        Ok(array)
    }
}

impl Banner {
    pub(super) fn is_skew(self) -> bool {
        self.symmetry == "skew-symmetric"
    }

    pub(super) fn is_plain_array(self) -> bool {
        self.layout == "array" && self.symmetry == "general"
    }
}
