//! The program of `docs/reference/rust.md`. Run it in the root of the checkout.

use featio::{Dtype, ReadOptions, WriteOptions};

fn main() -> featio::Result<()> {
    let records = featio::read("examples/data/features.mpf")?;
    let vectors: &[u8] = records.as_slice().expect("published MPF files hold bytes");
    println!("{} values, the first labelled {:?}", vectors.len(), records.columns().label(0));
    featio::write("features.npz", records.view(), &WriteOptions::new())?;

    let options = ReadOptions::new().layer("fc6-1").flatten(true).dtype(Dtype::F64);
    for batch in options.batches(["examples/data/clips"], 4096)? {
        println!("{:?}", batch?.shape());
    }

    let (gold, epsilon) = featio::read_list::<f32>("examples/data/gold.dat")?;
    featio::write_list("copy.dat", &gold, epsilon)
}
