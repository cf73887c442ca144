//! Writing a general matrix: sparse records as coordinates, and others as a dense array.

use std::fs::File;
use std::io::Write;

use featio_numbers::print_rows;

use crate::base::error::Result;
use crate::base::options::ReadOptions;
use crate::base::values::{Dtype, with_type, with_vec};
use crate::format::kit::fields::deferred::Deferred;
use crate::format::kit::layout::RecordLayout;
use crate::format::kit::printing::print_in_parallel;
use crate::format::kit::strided::Strided;
use crate::format::{Encoder, Setup};
use crate::records::{Annotations, Records, RecordsView, Schema, product};
use crate::source::Reader;

/// Readers take an `integer` for an i64.
fn field_of(dtype: Dtype) -> &'static str {
    match dtype {
        Dtype::U64 => "unsigned-integer",
        _ if dtype.is_float() => "real",
        _ => "integer",
    }
}

struct MtxEncoder {
    /// The rows wait here, since the first column needs them all.
    output: Deferred,
    dtype: Dtype,
    width: usize,
    decimals: Option<usize>,
    run: ReadOptions,
}

pub fn begin(file: File, setup: &Setup) -> Result<Box<dyn Encoder>> {
    if let Some(width) = setup.schema.sparse_width() {
        return Ok(Box::new(CoordinateEncoder {
            output: Deferred::new(file, setup)?,
            field: field_of(setup.schema.dtype),
            shape: [0, width],
            entries: 0,
            decimals: setup.options.decimals,
            threads: setup.threads,
        }));
    }
    Ok(Box::new(MtxEncoder {
        width: product(setup.schema.sizes_for("mtx")?),
        output: Deferred::new(file, setup)?,
        dtype: setup.schema.dtype,
        decimals: setup.options.decimals,
        run: setup.progress.clone(),
    }))
}

impl Encoder for MtxEncoder {
    fn write(&mut self, batch: &RecordsView) -> Result<()> {
        Ok(self.output.body.write_all(batch.bytes)?)
    }

    fn finish(self: Box<Self>, all: &Annotations) -> Result<()> {
        let Self { output, dtype, width, decimals, run } = *self;
        let field = field_of(dtype);
        let header = format!("%%MatrixMarket matrix array {field} general\n{} {width}\n", all.len);
        let (mut file, rows) = output.rearrange(&header)?;
        // A matrix without rows may have any number of columns, and none has anything to print.
        if rows.len() == 0 {
            return Ok(());
        }
        let columns = Strided::fortran_order(dtype.into(), &[width, all.len]).array(rows.into())?;
        let layout = RecordLayout {
            schema: Schema::fixed(dtype, [all.len]),
            annotations: Annotations::new(width),
        };
        let mut cutter = columns.cutter(layout, 1 << 20);
        while let Some(piece) = cutter(&mut Reader::default())? {
            let mut chunk = piece.run()?;
            // Readers take the digits as f64, so they must be those of the value as an f64.
            if dtype.is_float() {
                chunk.cast(Dtype::F64, 0)?;
            }
            let values = chunk.take_values()?;
            print_in_parallel(
                &mut file,
                run.threads,
                (values.len(), 1),
                |range, text| with_vec!(plain &values, vec => print_rows(&vec[range], 1, b' ', b"\n", decimals, text)),
            )?;
            run.report(0, 0)?;
        }
        Ok(())
    }
}

struct CoordinateEncoder {
    /// The entries wait here for the line that has their number.
    output: Deferred,
    field: &'static str,
    /// With the rows that were written so far.
    shape: [usize; 2],
    entries: usize,
    decimals: Option<usize>,
    threads: Option<usize>,
}

impl Encoder for CoordinateEncoder {
    fn write(&mut self, batch: &RecordsView) -> Result<()> {
        let Some(positions) = batch.annotations.positions() else { return Ok(()) };
        let (starts, columns) = (positions.starts(), positions.columns());
        // As in a dense array, the digits are those of the value as an f64.
        let is_narrow = matches!(batch.schema.dtype, Dtype::F16 | Dtype::F32);
        let widened = is_narrow.then(|| batch.cast(Dtype::F64)).transpose()?;
        let batch = widened.as_ref().map_or_else(|| batch.clone(), Records::view);
        let Self { shape: [rows_before, _], decimals, threads, .. } = *self;
        self.shape[0] += batch.len();
        self.entries += columns.len();
        print_in_parallel(
            self.output.body.get_mut(),
            threads,
            (columns.len(), 2),
            |entries, text| {
                let mut digits = itoa::Buffer::new();
                let mut rows_begun = starts.partition_point(|&start| start <= entries.start);
                for entry in entries {
                    while starts[rows_begun] <= entry {
                        rows_begun += 1;
                    }
                    for index in [rows_before + rows_begun, columns[entry] as usize + 1] {
                        text.extend(digits.format(index).as_bytes());
                        text.push(b' ');
                    }
                    with_type!(plain batch.schema.dtype, T => {
                        print_rows(&batch.values::<T>()[entry..=entry], 1, b' ', b"\n", decimals, text);
                    });
                }
            },
        )
    }

    fn finish(self: Box<Self>, _: &Annotations) -> Result<()> {
        let Self { output, field, shape: [rows, columns], entries, .. } = *self;
        let banner = format!("%%MatrixMarket matrix coordinate {field} general");
        output.finish(&format!("{banner}\n{rows} {columns} {entries}\n"))
    }
}
