//! The command's flags, built from the library's declarations of its options.

use std::ffi::{OsStr, OsString};

use clap::builder::{OsStringValueParser, PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{Arg, ArgAction, ArgMatches, Command};
use featio::{Arity, Flag, Flags, Format, Scope};

/// The flags of the options `T`, to be flattened into a subcommand's arguments.
pub struct Declared<T>(pub T);

/// Values of these kinds may begin with a minus sign, and are then still no flags.
const MAY_BE_NEGATIVE: [&str; 4] = ["SIZES", "LIST", "TOKEN", "COLUMN"];

fn format_names(able: fn(&Format) -> bool) -> PossibleValuesParser {
    let named = |format: &'static Format| {
        let aliases = format.extensions.iter().filter(|&&extension| extension != format.name);
        // Bare values come in dozens of types and byte orders, which would swamp the help.
        let is_variant = format.extensions.is_empty();
        PossibleValue::new(format.name).aliases(aliases).hide(is_variant)
    };
    PossibleValuesParser::new(featio::formats().iter().filter(|format| able(format)).map(named))
}

fn help(flag: &Flag) -> String {
    let text = flag.help.concat();
    let repeats = if flag.arity == Arity::Repeated { ". May be repeated" } else { "" };
    format!("{}{repeats}", text.trim().trim_end_matches('.'))
}

fn twin_of(flag: &Flag) -> String {
    format!("no-{}", flag.name)
}

fn with_value<T: Flags + 'static>(arg: Arg, flag: &'static Flag) -> Arg {
    let action = if flag.arity == Arity::Repeated { ArgAction::Append } else { ArgAction::Set };
    let arg = arg.value_name(flag.value_name).action(action);
    let words = match flag.name {
        "from" | "fallback" => format_names(Format::readable),
        "to" => format_names(Format::writable),
        _ if !flag.words.is_empty() => PossibleValuesParser::new(flag.words),
        // Trying the value here lets clap name the flag in the error.
        _ => {
            let tried = |value: OsString| T::default().set_flag(flag.name, &value).map(|()| value);
            let arg = arg.allow_hyphen_values(MAY_BE_NEGATIVE.contains(&flag.value_name));
            return arg.value_parser(OsStringValueParser::new().try_map(tried));
        }
    };
    let arg = arg.value_parser(words.map(OsString::from)).ignore_case(true);
    arg.hide_possible_values(flag.name == "fallback")
}

fn args_of<T: Flags + 'static>(flag: &'static Flag) -> Vec<Arg> {
    let arg = Arg::new(flag.field).long(flag.name).help(help(flag));
    let arg = arg.short((flag.name == "force").then_some('f'));
    let args = match flag.arity {
        Arity::Switch => vec![arg.action(ArgAction::SetTrue)],
        Arity::YesOrNo => {
            let twin = Arg::new(twin_of(flag)).long(twin_of(flag)).conflicts_with(flag.field);
            let twin = twin.help(format!("The opposite of --{}", flag.name));
            vec![arg.action(ArgAction::SetTrue), twin.action(ArgAction::SetTrue)]
        }
        _ => vec![with_value::<T>(arg, flag)],
    };
    let heading = match flag.scope {
        Scope::Containers => "Choosing arrays and columns",
        Scope::Text => "Reading text",
        _ => return args,
    };
    args.into_iter().map(|arg| arg.help_heading(heading)).collect()
}

impl<T: Flags + 'static> clap::Args for Declared<T> {
    fn augment_args(command: Command) -> Command {
        command.args(T::FLAGS.iter().flat_map(args_of::<T>))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

/// The value of each use of a flag.
fn uses<'a>(flag: &Flag, matches: &'a ArgMatches) -> Vec<&'a OsStr> {
    match flag.arity {
        Arity::YesOrNo if matches.get_flag(&twin_of(flag)) => vec![OsStr::new("false")],
        Arity::Switch | Arity::YesOrNo => {
            Vec::from_iter(matches.get_flag(flag.field).then_some(OsStr::new("true")))
        }
        _ => matches
            .get_many::<OsString>(flag.field)
            .into_iter()
            .flatten()
            .map(AsRef::as_ref)
            .collect(),
    }
}

impl<T: Flags> clap::FromArgMatches for Declared<T> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut declared = Self(T::default());
        declared.update_from_arg_matches(matches).map(|()| declared)
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        for flag in T::FLAGS {
            for value in uses(flag, matches) {
                let set = self.0.set_flag(flag.name, value);
                set.map_err(|error| clap::Error::raw(clap::error::ErrorKind::InvalidValue, error))?;
            }
        }
        Ok(())
    }
}
