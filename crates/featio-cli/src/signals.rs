//! Removing unfinished outputs on Ctrl-C, on a polite kill and when the terminal goes.

/// If the handler cannot be set, a signal leaves a hidden temporary file, as a hard kill does.
#[cfg(unix)]
pub fn clean_up_when_told_to_end() {
    use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};

    // Catching SIGXFSZ turns a file size limit into an ordinary write error. Under nohup, SIGHUP is
    // ignored and must stay so.
    let mut caught = vec![SIGINT, SIGTERM, SIGXFSZ];
    caught.extend((!is_ignored(SIGHUP)).then_some(SIGHUP));
    let Ok(mut signals) = signal_hook::iterator::Signals::new(caught) else { return };
    let _ = std::thread::Builder::new().spawn(move || {
        if let Some(signal) = signals.forever().find(|&signal| signal != SIGXFSZ) {
            featio::abandon_outputs_and_exit(128 + signal);
        }
    });
}

#[cfg(unix)]
fn is_ignored(signal: libc::c_int) -> bool {
    // SAFETY: without a new action, `sigaction` only fills in the current one, and zeros are a
    // valid value of that plain struct until then.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}

#[cfg(not(unix))]
pub fn clean_up_when_told_to_end() {
    let _ = ctrlc::set_handler(|| featio::abandon_outputs_and_exit(130));
}
