use featio::Shard;

use crate::args::{Inputs, Reading, Writing};
use crate::terminal::Terminal;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    inputs: Inputs,
    /// Write only part I (from 0) of N, as part-I-of-N in the folder OUT
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    #[command(flatten)]
    writing: Writing,
    #[command(flatten)]
    reading: Reading,
}

pub fn run(args: Args, terminal: &Terminal) -> featio::Result<bool> {
    let (output, options) = args.writing.options();
    let reading = args.reading.options(terminal).shard(args.shard);
    terminal.report(&reading.convert(args.inputs.list(), output, &options)?);
    Ok(true)
}
