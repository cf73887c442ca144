//! Which of the options apply to the chosen files.

use crate::base::error::{Error, Result};
use crate::base::options::ReadOptions;
use crate::format::kit::container::Pattern;
use crate::format::kit::stored::DATA;
use crate::select::Selection;

/// The frame can pick columns from the records of any format.
const OF_THE_FRAME: [&str; 2] = ["columns", "label-column"];

/// The options without those that no file has a use for, and the flags of those. Such an option is
/// an error, unless the caller has asked to drop it.
pub fn applicable(
    options: &ReadOptions,
    selection: &Selection,
) -> Result<(ReadOptions, Vec<&'static str>)> {
    if options.ids.is_some()
        && (options.id_key.is_some() || (options.shape.is_some() && options.shard.is_some()))
    {
        return Err(Error::option(
            "--ids goes neither with --id-key, nor with both --shape and --shard",
        ));
    }
    // The operations that go by name have taken these two out.
    if !options.array_patterns.is_empty() || !options.rename.is_empty() {
        let cause = "--arrays and --rename apply where convert, compare, check or info go by name";
        return Err(Error::option(cause).with_hint("--key chooses the arrays that give records"));
    }
    let mut kept = options.clone();
    let mut unused = options.given_for_some_formats();
    // A file that cannot be opened may have been of any format, and will give its own error.
    let may_take = |flag| {
        let mut files = selection.files.iter();
        files.any(|file| file.format.takes_option(flag) || file.entry.broken().is_some())
    };
    unused.retain(|&flag| !OF_THE_FRAME.contains(&flag) && !may_take(flag));
    unused.iter().for_each(|flag| kept.reset(flag));
    // The one array of a file that has no names is called `data`.
    if let Some(key) = &options.key
        && Pattern::new(key)?.matched(DATA).is_some()
    {
        unused.retain(|&flag| flag != "key");
    }
    match unused.first().filter(|_| !options.drops_unused_options) {
        Some(flag) => Err(does_not_apply(flag, selection)),
        None => Ok((kept, unused)),
    }
}

pub fn does_not_apply(flag: &str, selection: &Selection) -> Error {
    let format = selection.files[0].format;
    let error = Error::option(phrase!("--{} does not apply to {}", flag, format.name));
    let error = error.in_file(&selection.listing.first);
    match flag {
        "key" | "label-key" if format.takes_option("columns") => {
            error.with_hint("choose among its columns with --columns and --label-column")
        }
        "key" | "label-key" => error.with_hint("it has only one array, which is called data"),
        _ => error,
    }
}
