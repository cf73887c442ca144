use featio::{Crops, Pooling, Recipe};

use crate::args::{Inputs, Reading, Writing, one_of};
use crate::terminal::Terminal;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    inputs: Inputs,
    /// mean: the mean clip. c3d: that, L2-normalised. sultani: L2-normalised segments. rtfm: plain segments
    #[arg(long, value_parser = one_of::<Recipe>(&["mean", "c3d", "sultani", "rtfm"]))]
    recipe: Recipe,
    /// Segments for each video [default: 32 for sultani and rtfm]
    #[arg(long, value_name = "N")]
    segments: Option<usize>,
    /// For clips of (crops, dim). mean: average the crops first. keep: pool each alone. join: make one vector of them. N: take one, from 0
    #[arg(long, value_name = "mean|keep|join|N")]
    crops: Option<Crops>,
    /// The axis that counts a video's clips: 1 for files of (crops, clips, dim)
    #[arg(long, value_name = "AXIS", default_value_t = 0)]
    clip_axis: usize,
    #[command(flatten)]
    writing: Writing,
    #[command(flatten)]
    reading: Reading,
}

pub fn run(args: Args, terminal: &Terminal) -> featio::Result<bool> {
    let (output, options) = args.writing.options();
    let pooling = Pooling::new()
        .recipe(args.recipe)
        .segments(args.segments)
        .crops(args.crops)
        .clip_axis(args.clip_axis);
    let reading = args.reading.options(terminal);
    terminal.report(&reading.pool_to(args.inputs.list(), &pooling, output, &options)?);
    Ok(true)
}
