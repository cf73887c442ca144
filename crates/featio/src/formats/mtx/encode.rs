//! Writing a dense, general matrix.

use std::fs::File;
use std::io::Write;

use featio_numbers::print_rows;

use crate::base::error::Result;
use crate::base::options::ReadOptions;
use crate::base::values::{Dtype, with_vec};
use crate::format::kit::fields::deferred::Deferred;
use crate::format::kit::layout::RecordLayout;
use crate::format::kit::printing::print_in_parallel;
use crate::format::kit::strided::Strided;
use crate::format::{Encoder, Setup};
use crate::records::{Annotations, RecordsView, Schema, product};
use crate::source::Reader;

struct MtxEncoder {
    /// The rows wait here, since the first column needs them all.
    output: Deferred,
    dtype: Dtype,
    width: usize,
    decimals: Option<usize>,
    run: ReadOptions,
}

pub fn begin(file: File, setup: &Setup) -> Result<Box<dyn Encoder>> {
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
        let field = if dtype.is_float() { "real" } else { "integer" };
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
