//! RGB pixels, and the few things that are drawn on them. Whatever falls outside is left out.

use std::ops::Range;

use noto_sans_mono_bitmap::{FontWeight, RasterHeight, get_raster, get_raster_width};

use crate::ops::preview::Image;
use crate::ops::preview::palette::{Colour, WHITE, mix};

pub const BLACK: Colour = [0; 3];

pub const LINE_HEIGHT: usize = 20;
const FONT: RasterHeight = RasterHeight::Size16;
const LETTER_WIDTH: usize = get_raster_width(FontWeight::Regular, FONT);

pub fn text_width(text: &str) -> usize {
    text.chars().count() * LETTER_WIDTH
}

/// The text, with dots in place of its middle if it is wider than `width` pixels.
pub fn shortened(text: &str, width: usize) -> String {
    let (letters, room) = (Vec::from_iter(text.chars()), width / LETTER_WIDTH);
    if letters.len() <= room {
        return text.into();
    }
    let kept = room.saturating_sub(2) / 2;
    letters[..kept].iter().chain(&['.', '.']).chain(&letters[letters.len() - kept..]).collect()
}

pub struct Canvas {
    pixels: Vec<u8>,
    width: usize,
    height: usize,
}

impl From<Canvas> for Image {
    fn from(Canvas { pixels, width, height }: Canvas) -> Self {
        Self { pixels, height, width }
    }
}

impl Canvas {
    pub fn new(width: usize, height: usize) -> Self {
        Self { pixels: WHITE.repeat(width * height), width, height }
    }

    /// Adds a canvas of the same width at the foot.
    pub fn append(&mut self, mut below: Self) {
        self.pixels.append(&mut below.pixels);
        self.height += below.height;
    }

    fn set(&mut self, x: usize, y: usize, colour: Colour) {
        if x < self.width && y < self.height {
            self.pixels[(y * self.width + x) * 3..][..3].copy_from_slice(&colour);
        }
    }

    pub fn fill(&mut self, xs: Range<usize>, ys: Range<usize>, colour: Colour) {
        for y in ys {
            xs.clone().for_each(|x| self.set(x, y, colour));
        }
    }

    /// A circle two pixels thick.
    pub fn ring(&mut self, centre_x: usize, centre_y: usize, radius: usize, colour: Colour) {
        let band = (radius - 2).pow(2)..radius.pow(2);
        for y in centre_y.saturating_sub(radius)..=centre_y + radius {
            for x in centre_x.saturating_sub(radius)..=centre_x + radius {
                if band.contains(&(x.abs_diff(centre_x).pow(2) + y.abs_diff(centre_y).pow(2))) {
                    self.set(x, y, colour);
                }
            }
        }
    }

    /// One line of text on white. The font has only ASCII, and a question mark stands for the rest.
    pub fn text(&mut self, left: usize, top: usize, text: &str, colour: Colour) {
        let raster = |letter| get_raster(letter, FontWeight::Regular, FONT);
        let letters = text.chars().filter_map(|letter| raster(letter).or_else(|| raster('?')));
        for (left, letter) in (left..).step_by(LETTER_WIDTH).zip(letters) {
            for (y, row) in (top..).zip(letter.rows()) {
                for (x, &ink) in (left..).zip(row).filter(|(_, ink)| **ink > 0) {
                    self.set(x, y, mix([WHITE, colour], f64::from(ink) / 255.0));
                }
            }
        }
    }
}
