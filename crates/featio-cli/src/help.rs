//! `-h` shows a subcommand's common options on one screen. `--help` shows all, with examples.

use clap::{Arg, Command};

struct Help {
    subcommand: &'static str,
    /// The options that `-h` shows.
    common: &'static [&'static str],
    examples: &'static [&'static str],
}

const HELP: &[Help] = &[
    Help {
        subcommand: "info",
        common: &["files", "stats", "json", "key", "glob"],
        examples: &[
            "featio info features.mat",
            "featio info downloads --files",
            "featio info activations.npz --stats",
        ],
    },
    Help {
        subcommand: "show",
        common: &["rows", "key", "label-key", "columns", "label-column"],
        examples: &[
            "featio show table.csv",
            "featio show features.h5 --key train/x --rows 100:105",
        ],
    },
    Help {
        subcommand: "check",
        common: &["expect", "json", "key", "arrays", "glob"],
        examples: &[
            "featio check model.pth",
            "featio check features.h5 --key '*' --expect videos.txt",
        ],
    },
    Help {
        subcommand: "convert",
        common: &[
            "output",
            "force",
            "per",
            "dtype",
            "rows",
            "key",
            "label-key",
            "columns",
            "label-column",
        ],
        examples: &[
            "featio convert table.csv -o table.npy --dtype f32",
            "featio convert model.pth -o model.safetensors",
            "featio convert data.mat --key X --label-key y -o data.parquet",
            "featio convert folder --per file --to csv -o texts",
        ],
    },
    Help {
        subcommand: "pool",
        common: &["recipe", "segments", "crops", "output", "force", "layer", "labels"],
        examples: &[
            "featio pool clips --layer fc6-1 --recipe c3d -o videos.npz",
            "featio pool i3d --recipe rtfm --crops mean --labels train.csv -o train.npz",
        ],
    },
    Help {
        subcommand: "compare",
        common: &["atol", "rtol", "ulp", "each", "picture", "json", "key", "arrays", "rename"],
        examples: &[
            "featio compare result.npy gold.txt --atol 1e-5 --picture errors.png",
            "featio compare port.h5 reference.pt --rename '/=.' --rtol 1e-4",
            "featio compare results gold --each",
        ],
    },
    Help {
        subcommand: "preview",
        common: &["output", "force", "rows", "key"],
        examples: &["featio preview features.npy -o features.png --rows 0:100"],
    },
];

impl Help {
    fn apply(&self, command: Command) -> Command {
        let is_rare = |arg: &Arg| arg.get_long().is_some_and(|name| !self.common.contains(&name));
        let arrange = |arg: Arg| {
            let hides = is_rare(&arg);
            arg.hide_short_help(hides)
        };
        command
            .mut_args(arrange)
            .after_help("--help has all options, and examples.")
            .after_long_help(format!("Examples:\n  {}", self.examples.join("\n  ")))
    }
}

pub fn arranged(command: Command) -> Command {
    command.mut_subcommands(|own| {
        match HELP.iter().find(|help| help.subcommand == own.get_name()) {
            Some(help) => help.apply(own),
            None => own,
        }
    })
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn the_short_help_fits_a_screen_and_the_examples_parse() {
        let mut all = arranged(crate::Command::command());
        for Help { subcommand, common, examples } in HELP {
            for example in *examples {
                all.clone().try_get_matches_from(shlex::split(example).unwrap()).unwrap();
            }
            let short = all.find_subcommand_mut(subcommand).unwrap().render_help().to_string();
            assert!(short.lines().count() <= 36, "{short}");
            assert!(common.iter().all(|name| short.contains(&format!("--{name} "))), "{short}");
        }
    }
}
