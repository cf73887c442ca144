//! External storage: a dataset's values as raw bytes in a list of other files.

use std::sync::atomic::{AtomicBool, Ordering};

use rust_hdf5::H5Dataset;

use super::files::Found;
use super::location::Location;
use crate::base::error::{Error, Result};
use crate::format::kit::foreign::foreign;

/// What HDF5 calls the folder of the file that holds a dataset.
pub const OWN_FOLDER: &str = "${ORIGIN}";
const PREFIX_VARIABLE: &str = "HDF5_EXTFILE_PREFIX";

/// Whether the variable has ever named another folder. The crate obeys the variable over any
/// setting, and remembers the first value that it sees.
static IS_REDIRECTED: AtomicBool = AtomicBool::new(false);

/// Call this before the crate may look at the variable.
pub fn notice_prefix_variable() {
    let is_harmless =
        |prefix: &str| prefix.is_empty() || prefix.trim_end_matches('/') == OWN_FOLDER;
    if std::env::var(PREFIX_VARIABLE).is_ok_and(|prefix| !is_harmless(&prefix)) {
        IS_REDIRECTED.store(true, Ordering::Relaxed);
    }
}

/// The files that hold a dataset of `count` values. Fails unless each may be read and is whole.
pub fn raw_files(dataset: &H5Dataset, count: usize, location: &Location) -> Result<Vec<Found>> {
    let mut files = Vec::new();
    let mut left = (count as u64).saturating_mul(dataset.element_size() as u64);
    for part in dataset.external_files().map_err(foreign)? {
        if left == 0 {
            break;
        }
        let file = location.input.find_raw(location.home.as_ref(), &part.name)?;
        if IS_REDIRECTED.load(Ordering::Relaxed) {
            let cause =
                format!("{PREFIX_VARIABLE} would take \"{}\" from another folder", part.name);
            return Err(Error::limit(cause).with_hint("start featio without that variable"));
        }
        let needed = part.size.min(left);
        left -= needed;
        let end = part.offset.saturating_add(needed);
        if file.size < end {
            let path = file.real.display();
            return Err(Error::corrupt(format!("\"{path}\" is cut short: it needs {end} bytes")));
        }
        files.push(file);
    }
    Ok(files)
}
