//! Passing over the last lines of a file.

use super::fields::{END_MARK, is_blank};
use super::head::HEAD;
use crate::base::error::Result;
use crate::base::options::ReadOptions;
use crate::source::Reader;

/// Makes the reader end before the lines that `--skip-footer` counts, which are those that are not
/// blank. A long stream is spooled, since only its end shows which they are.
pub fn cut_off(reader: &mut Reader, options: &ReadOptions) -> Result<()> {
    let all = reader.rest_with_progress(options)?;
    let mut count = options.skip_footer;
    let mut end = all.len();
    let mut has_text = false;
    while count > 0 && end > 0 {
        options.report(0, 0)?;
        let start = end.saturating_sub(HEAD as u64);
        for &byte in all.slice(start, end - start).read()?.iter().rev() {
            if byte == b'\n' || byte == b'\r' {
                count -= usize::from(std::mem::take(&mut has_text));
            } else {
                has_text |= !is_blank(byte) && byte != END_MARK;
            }
            if count == 0 {
                break;
            }
            end -= 1;
        }
    }
    *reader = all.slice(0, end).into();
    Ok(())
}
