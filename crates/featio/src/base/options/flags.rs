//! How an option is spelt on a command line. The command, and the faces that take its spelling,
//! build their parsers and their help from these declarations.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::str::FromStr;

use super::{ClassList, Column, Layout, OnError, Per, Rows};
use crate::base::error::{Error, Result};
use crate::base::limits::Limits;
use crate::base::values::Dtype;

/// Which inputs or outputs an option is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scope {
    /// Those of any format.
    All,
    /// Containers of named arrays, and tables.
    Containers,
    /// Text, and formats that are like it.
    Text,
    /// Those of the few other formats that say so.
    Some,
}

/// How often an option is given, and with what.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Arity {
    /// It takes no value.
    Switch,
    /// It takes no value, and has a twin that begins with `no-`.
    YesOrNo,
    /// It takes one value.
    Once,
    /// It takes one value, and may be repeated.
    Repeated,
}

/// An option as the command spells it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Flag {
    /// The name of its field.
    pub field: &'static str,
    /// Its name without the dashes, such as `skip-rows`.
    pub name: &'static str,
    /// What stands for its value in the help, such as `N`. Empty if it takes none.
    pub value_name: &'static str,
    /// The lines of its field's documentation.
    pub help: &'static [&'static str],
    /// Which inputs or outputs it is for.
    pub scope: Scope,
    /// How often it is given.
    pub arity: Arity,
    /// The values that it takes, if they are a few words.
    pub words: &'static [&'static str],
}

/// Options that can be set from a command line.
pub trait Flags: Default + serde::Serialize {
    /// Every option that has a flag.
    const FLAGS: &'static [Flag];

    /// Applies one use of the flag of this name. A switch takes `true` or `false`.
    ///
    /// # Panics
    /// If the name is not among [`FLAGS`](Self::FLAGS).
    fn set_flag(&mut self, name: &str, value: &OsStr) -> Result<()>;
}

/// The type of an option that has a flag.
pub trait FlagValue {
    const ARITY: Arity = Arity::Once;
    const WORDS: &'static [&'static str] = &[];

    fn set(&mut self, value: &OsStr) -> Result<()>;
}

fn text(value: &OsStr) -> Result<&str> {
    value.to_str().ok_or_else(|| Error::option("it is not UTF-8"))
}

fn parsed<T: FromStr<Err: ToString>>(value: &OsStr) -> Result<T> {
    text(value)?.parse().map_err(|error: T::Err| Error::option(error.to_string()))
}

/// Each row has a type, the constants in which it differs from the usual, and what `set` does.
macro_rules! flag_values {
    ($($type:ty $([$constant:ident: $of:ty = $is:expr])? => |$own:ident, $value:ident| $set:expr;)*) => {$(
        impl FlagValue for $type {
            $(const $constant: $of = $is;)?

            fn set(&mut self, $value: &OsStr) -> Result<()> {
                let $own = self;
                $set;
                Ok(())
            }
        }
    )*};
}

flag_values! {
    bool [ARITY: Arity = Arity::Switch] => |own, value| *own = parsed(value)?;
    Option<bool> [ARITY: Arity = Arity::YesOrNo] => |own, value| *own = Some(parsed(value)?);
    u64 => |own, value| *own = parsed(value)?;
    usize => |own, value| *own = parsed(value)?;
    Option<usize> => |own, value| *own = Some(parsed(value)?);
    Option<String> => |own, value| *own = Some(parsed(value)?);
    Option<Dtype> => |own, value| *own = Some(parsed(value)?);
    Option<Rows> => |own, value| *own = Some(parsed(value)?);
    Option<PathBuf> => |own, value| *own = Some(value.into());
    Option<ClassList> => |own, value| *own = Some(ClassList::Path(value.into()));
    Option<Column> => |own, value| *own = Some(text(value)?.into());
    Option<Vec<i64>> => |own, value| *own = Some(sizes(text(value)?)?);
    OnError [WORDS: &'static [&'static str] = OnError::WORDS] => |own, value| *own = parsed(value)?;
    Option<Per> [WORDS: &'static [&'static str] = Per::WORDS] => |own, value| *own = Some(parsed(value)?);
    Option<Layout> [WORDS: &'static [&'static str] = Layout::WORDS] => |own, value| *own = Some(parsed(value)?);
    Vec<String> [ARITY: Arity = Arity::Repeated] => |own, value| own.push(parsed(value)?);
    Vec<PathBuf> [ARITY: Arity = Arity::Repeated] => |own, value| own.push(value.into());
    Option<Vec<Column>> [ARITY: Arity = Arity::Repeated] => |own, value| {
        own.get_or_insert_default().extend(text(value)?.split(',').map(Column::from))
    };
    Limits [ARITY: Arity = Arity::Repeated] => |own, value| {
        let (name, size) = limit(text(value)?).ok_or_else(|| Error::option("a limit is written like record=4G"))?;
        Limits::set(own, name, size)?
    };
}

fn sizes(text: &str) -> Result<Vec<i64>> {
    let sizes = text.trim_matches(['(', ')', '[', ']']).split([',', 'x']).map(str::trim);
    let size =
        |size: &str| size.parse().map_err(|_| Error::option("a shape is written like -1,4096"));
    sizes.filter(|size| !size.is_empty()).map(size).collect()
}

/// The name and the bytes in a text such as `record=4G`.
fn limit(text: &str) -> Option<(&str, u64)> {
    let (name, value) = text.split_once('=')?;
    let digits = value.trim_end_matches(char::is_alphabetic);
    let unit = value[digits.len()..].to_uppercase();
    let is_unit = |prefix: &&str| *prefix == unit.trim_end_matches(['I', 'B']);
    let power = ["", "K", "M", "G", "T"].iter().position(is_unit)?;
    Some((name, digits.parse::<u64>().ok()?.checked_mul(1 << (10 * power))?))
}
