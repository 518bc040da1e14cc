//! Progress on long work: a bar on a terminal, and an occasional line in a log.

use super::screen;
use alb_core::Stage;
use indicatif::{ProgressBar, ProgressStyle};
use std::{
    io::{IsTerminal, stderr},
    sync::{Mutex, OnceLock},
    time::{Duration, Instant},
};

/// Work that ends sooner than this shows no bar.
const BAR_AFTER: Duration = Duration::from_millis(500);
/// A log gets its first line after this, and later ones ever more seldom, down to one a minute.
const LINE_AFTER: Duration = Duration::from_secs(2);

pub(super) struct Meter {
    quiet: bool,
    terminal: bool,
    started: Instant,
    bar: OnceLock<ProgressBar>,
    next_line: Mutex<Duration>,
}

impl Meter {
    pub fn new(quiet: bool) -> Self {
        let (terminal, started) = (stderr().is_terminal(), Instant::now());
        Self { quiet, terminal, started, bar: OnceLock::new(), next_line: Mutex::new(LINE_AFTER) }
    }

    pub fn show(&self, stage: Stage, done: usize, total: usize) {
        let elapsed = self.started.elapsed();
        if self.quiet || elapsed < BAR_AFTER {
            return;
        }
        let stage = match stage {
            Stage::Tuning => "tuning",
            Stage::Fitting => "fitting",
            Stage::Intervals => "intervals",
        };
        if self.terminal {
            let bar = self.bar.get_or_init(|| {
                let style = ProgressStyle::with_template("{msg:9} {wide_bar} {percent:>3}% {elapsed}");
                ProgressBar::no_length()
                    .with_style(style.expect("the template is valid"))
                    .with_elapsed(elapsed)
                    .with_message(stage)
            });
            bar.set_length(total as u64);
            bar.set_position(done as u64);
            bar.set_message(stage);
        } else if let Ok(mut next_line) = self.next_line.lock()
            && elapsed >= *next_line
        {
            *next_line = elapsed + elapsed.min(Duration::from_secs(60));
            screen::say(&format!("{stage}: {}% after {} s", 100 * done / total.max(1), elapsed.as_secs()));
        }
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        self.bar.get().inspect(|bar| bar.finish_and_clear());
    }
}
