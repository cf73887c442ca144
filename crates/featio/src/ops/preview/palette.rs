//! The colours that stand for values.

pub type Colour = [u8; 3];

pub const WHITE: Colour = [255; 3];
/// Magenta, which stands for NaN and infinity.
pub const NOT_FINITE: Colour = [255, 0, 255];

/// From dark blue through teal to yellow, growing steadily lighter.
const STOPS: [Colour; 5] =
    [[20, 16, 70], [40, 80, 145], [25, 150, 140], [130, 205, 85], [255, 240, 90]];

/// The colour that lies the fraction `along` of the way between two.
pub fn mix([from, to]: [Colour; 2], along: f64) -> Colour {
    [0, 1, 2].map(|channel| {
        let from = f64::from(from[channel]);
        (from + (f64::from(to[channel]) - from) * along) as u8
    })
}

/// The colour at a position from 0 to 1 on the scale. Those beyond it get the colour of its end.
pub fn colour(position: f64) -> Colour {
    if !position.is_finite() {
        return NOT_FINITE;
    }
    let along = position.clamp(0.0, 1.0) * 4.0;
    let stop = (along as usize).min(3);
    mix([STOPS[stop], STOPS[stop + 1]], along - stop as f64)
}

/// The values for the two ends of a scale, if any is finite. A few outliers must not flatten the
/// rest, so the outer half per cent are left out, unless the rest is flat anyway.
pub fn scale_ends(values: impl Iterator<Item = f64>) -> Option<(f64, f64)> {
    let mut sorted: Vec<f64> = values.filter(|value| value.is_finite()).collect();
    sorted.sort_unstable_by(f64::total_cmp);
    let without = |margin: usize| Some((*sorted.get(margin)?, sorted[sorted.len() - 1 - margin]));
    without(sorted.len() / 200).filter(|(low, high)| low < high).or_else(|| without(0))
}
