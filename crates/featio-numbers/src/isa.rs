//! The choice of instruction set.

use std::sync::OnceLock;

/// An instruction set that this CPU has. Only [`Isa::available`] makes one.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Isa(Level);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Level {
    Portable,
    Neon,
    Avx2,
    Avx512,
}

const LEVELS: &[Level] = match cfg!(target_arch = "aarch64") {
    true => &[Level::Portable, Level::Neon],
    false => &[Level::Portable, Level::Avx2, Level::Avx512],
};

impl Isa {
    /// The sets that this CPU has, slowest first.
    pub(crate) fn available() -> impl Iterator<Item = Isa> {
        let best = best_level();
        LEVELS.iter().copied().filter(move |&l| l <= best).map(Isa)
    }

    pub(crate) fn chosen() -> Isa {
        static CHOSEN: OnceLock<Isa> = OnceLock::new();
        *CHOSEN.get_or_init(|| Isa::capped(&std::env::var("FEATIO_SIMD").unwrap_or_default()))
    }

    fn capped(cap: &str) -> Isa {
        Isa::available()
            .find(|isa| isa.name().eq_ignore_ascii_case(cap))
            .unwrap_or(Isa(best_level()))
    }

    pub(crate) fn level(self) -> Level {
        self.0
    }

    pub(crate) fn name(self) -> &'static str {
        match self.level() {
            Level::Portable => "portable",
            Level::Neon => "neon",
            Level::Avx2 => "avx2",
            Level::Avx512 => "avx512",
        }
    }
}

fn best_level() -> Level {
    #[cfg(target_arch = "x86_64")]
    {
        macro_rules! has {
            ($($feature:tt),*) => { $(std::arch::is_x86_feature_detected!($feature))&&* };
        }
        if has!("avx2", "fma", "f16c", "bmi1", "bmi2", "popcnt") {
            return if has!("avx512f", "avx512bw", "avx512dq", "avx512vl") {
                Level::Avx512
            } else {
                Level::Avx2
            };
        }
    }
    if cfg!(all(target_arch = "aarch64", target_feature = "neon")) {
        Level::Neon
    } else {
        Level::Portable
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cap_lowers_the_choice_and_never_raises_it() {
        assert_eq!(Isa::capped("portable").level(), Level::Portable);
        assert_eq!(Isa::capped("avx2").level(), best_level().min(Level::Avx2));
        assert_eq!(Isa::capped("avx512").level(), best_level());
        assert_eq!(Isa::capped("").level(), best_level());
    }
}
