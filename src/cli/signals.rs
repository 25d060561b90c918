//! SIGINT, SIGTERM and SIGHUP as cancellation.

use std::time::{Duration, Instant};

use crate::search::CancellationToken;

/// The status that shells report for a process killed by SIGINT.
const EXIT_INTERRUPTED: i32 = 130;

/// `timeout` and a closing terminal signal both the process and its group. Signals within this interval count once.
const DUPLICATE_SIGNAL_INTERVAL: Duration = Duration::from_millis(100);

/// The first signal cancels `cancellation`, and a second one ends the process. Later calls have no effect.
pub fn install_signal_handler(cancellation: &CancellationToken) -> Result<(), ctrlc::Error> {
    let (cancellation, mut last_signal_time) = (cancellation.clone(), None);
    let handle_signal = move || {
        let previous_time: Option<Instant> = last_signal_time.replace(Instant::now());
        if previous_time.is_some_and(|time| time.elapsed() < DUPLICATE_SIGNAL_INTERVAL) {
            return;
        }
        if cancellation.is_cancelled() {
            std::process::exit(EXIT_INTERRUPTED);
        }
        cancellation.cancel();
    };
    match preserve_nohup(|| ctrlc::set_handler(handle_signal)) {
        Err(ctrlc::Error::MultipleHandlers) => Ok(()),
        result => result,
    }
}

/// Runs `install_handler`, and leaves SIGHUP ignored if it was, as it is under `nohup`.
#[cfg(unix)]
fn preserve_nohup<T>(install_handler: impl FnOnce() -> T) -> T {
    // SAFETY: all zeros is a valid `sigaction`, and with a null action the call only reads the current one.
    let is_ignored = unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGHUP, std::ptr::null(), &raw mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    };
    let result = install_handler();
    if is_ignored {
        // SAFETY: SIG_IGN runs no code.
        unsafe { libc::signal(libc::SIGHUP, libc::SIG_IGN) };
    }
    result
}

#[cfg(not(unix))]
fn preserve_nohup<T>(install_handler: impl FnOnce() -> T) -> T {
    install_handler()
}
