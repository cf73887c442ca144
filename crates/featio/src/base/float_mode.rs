//! The processor's floating-point mode, which a host program may have changed.
#![allow(unsafe_code)]

/// Runs `work` with subnormal numbers kept and rounding to nearest, and then restores the thread's
/// floating-point mode.
///
/// Rust code assumes that mode, but `-ffast-math`, `torch.set_flush_denormal` and `fesetround`
/// change it for a whole thread, so that 1e-40 would be read and written as 0. The libraries for
/// Python, C and Java make every call through this function. A Rust program needs it only if it
/// links code that changes the mode. The threads that featio starts inherit the mode.
///
/// ```
/// let table = featio::Input::from_reader("tiny.txt", &b"1e-310\n"[..]);
/// let records = featio::with_default_float_mode(|| featio::read(table))?;
/// assert_eq!(records.as_slice::<f64>(), Some(&[1e-310][..]));
/// # Ok::<(), featio::Error>(())
/// ```
pub fn with_default_float_mode<T>(work: impl FnOnce() -> T) -> T {
    struct Restore(u64);

    impl Drop for Restore {
        fn drop(&mut self) {
            exchange(self.0);
        }
    }

    // The compiler could move inlined arithmetic to the other side of a change of mode.
    #[inline(never)]
    fn run<T>(work: impl FnOnce() -> T) -> T {
        std::hint::black_box(work)()
    }

    let _restore = Restore(exchange(DEFAULT));
    run(work)
}

/// On x86-64 the default has every exception masked. On Arm no bit is set.
const DEFAULT: u64 = if cfg!(target_arch = "x86_64") { 0x1f80 } else { 0 };

/// Sets the thread's control register, and gives its earlier value.
#[cfg(target_arch = "x86_64")]
fn exchange(mode: u64) -> u64 {
    let (new, mut old) = (mode as u32, 0u32);
    // SAFETY: both addresses are those of locals, and `mode` is the default or came from here.
    unsafe {
        std::arch::asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &raw mut old, in(reg) &raw const new);
    }
    old.into()
}

#[cfg(target_arch = "aarch64")]
fn exchange(mode: u64) -> u64 {
    let old: u64;
    // SAFETY: `mode` is the default or came from here.
    unsafe { std::arch::asm!("mrs {}, fpcr", "msr fpcr, {}", out(reg) old, in(reg) mode) };
    old
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
fn exchange(mode: u64) -> u64 {
    mode
}

#[cfg(all(test, target_arch = "x86_64"))]
mod tests {
    use std::hint::black_box;

    use super::*;

    #[test]
    fn subnormals_survive_a_caller_that_flushes_them_and_its_mode_comes_back() {
        const FLUSHING: u64 = 0x9fc0;
        let halved = || (black_box(f32::MIN_POSITIVE) * black_box(0.5)).to_bits();
        exchange(FLUSHING);
        let here = with_default_float_mode(halved);
        let on_new_thread = with_default_float_mode(|| std::thread::spawn(halved).join());
        // The low six bits only record which exceptions have occurred.
        assert_eq!(exchange(DEFAULT) & !0x3f, FLUSHING);
        assert_eq!((here, on_new_thread.unwrap()), (0x0040_0000, 0x0040_0000));
    }
}
