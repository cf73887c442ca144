//! Removing unfinished outputs on Ctrl-C and on a polite kill.

/// If the handler cannot be set, a signal leaves a hidden temporary file, as a hard kill does.
#[cfg(unix)]
pub fn clean_up_when_told_to_end() {
    use signal_hook::consts::{SIGINT, SIGTERM, SIGXFSZ};

    // SIGHUP is left alone, so that nohup works. Catching SIGXFSZ turns a file size limit into an
    // ordinary write error.
    let Ok(mut signals) = signal_hook::iterator::Signals::new([SIGINT, SIGTERM, SIGXFSZ]) else {
        return;
    };
    let _ = std::thread::Builder::new().spawn(move || {
        if let Some(signal) = signals.forever().find(|&signal| signal != SIGXFSZ) {
            featio::abandon_outputs_and_exit(128 + signal);
        }
    });
}

#[cfg(not(unix))]
pub fn clean_up_when_told_to_end() {
    let _ = ctrlc::set_handler(|| featio::abandon_outputs_and_exit(130));
}
