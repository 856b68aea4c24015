//! A progress bar for long work, shown only on a terminal.

use std::io::IsTerminal;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use seedplan::watch::{Progress, Watch};
use signal_hook::consts::SIGINT;
use signal_hook::flag;

/// Work that ends sooner shows no bar.
const DELAY: Duration = Duration::from_millis(400);
const REFRESH: Duration = Duration::from_millis(100);

/// Runs `work`, drawing the progress that it reports.
pub fn watched<T>(work: impl FnOnce(&Watch) -> T) -> T {
    let watch = &Watch::default();
    if !std::io::stderr().is_terminal() {
        return work(watch);
    }
    std::thread::scope(|scope| {
        let (_working, finished) = channel::<()>();
        scope.spawn(move || {
            let (bar, mut wait) = (ProgressBar::no_length(), DELAY);
            while finished.recv_timeout(wait) == Err(RecvTimeoutError::Timeout) {
                draw(&bar, watch.progress());
                wait = REFRESH;
            }
            bar.finish_and_clear();
        });
        work(watch)
    })
}

/// Makes Ctrl-C ask the work for its best answer so far. A second one ends the process.
pub fn cancel_on_interrupt(watch: &Watch) {
    // Without a handler a signal just ends the process, which is no reason to refuse the work.
    _ = flag::register_conditional_shutdown(SIGINT, 130, watch.cancellation());
    _ = flag::register(SIGINT, watch.cancellation());
}

/// Makes SIGTERM, which is how CI ends a job, cancel the work too. SIGHUP is left to `nohup`.
#[cfg(unix)]
pub fn cancel_on_termination(watch: &Watch) {
    _ = flag::register(signal_hook::consts::SIGTERM, watch.cancellation());
}

fn draw(bar: &ProgressBar, Progress { stage, done, total }: Progress) {
    let template = if total > 0 { "{msg} {bar:40} {percent}% {elapsed}" } else { "{msg} {spinner} {elapsed}" };
    bar.set_style(ProgressStyle::with_template(template).expect("the templates are valid"));
    bar.update(|state| {
        state.set_len(total);
        state.set_pos(done);
    });
    bar.set_message(stage);
    bar.tick();
}
