//! Progress on long work: a bar on a terminal, and an occasional line in a log.

use super::voice::Voice;
use alb_core::Stage;
use indicatif::{ProgressBar, ProgressStyle};
use std::{
    sync::{Mutex, OnceLock},
    time::{Duration, Instant},
};

/// Work that ends sooner than this shows no bar.
const BAR_AFTER: Duration = Duration::from_millis(500);
/// A log gets its first line after this, and later ones ever more seldom, down to one a minute.
const LINE_AFTER: Duration = Duration::from_secs(2);

pub(super) enum Work {
    Matching,
    Fit(Stage),
}

impl From<Stage> for Work {
    fn from(stage: Stage) -> Self {
        Self::Fit(stage)
    }
}

pub(super) struct Meter {
    voice: Voice,
    terminal: bool,
    started: Instant,
    bar: OnceLock<ProgressBar>,
    next_line: Mutex<Duration>,
}

impl Meter {
    pub fn new(voice: &Voice) -> Self {
        let (terminal, started) = (voice.audience.has_terminal(), Instant::now());
        Self {
            voice: voice.clone(),
            terminal,
            started,
            bar: OnceLock::new(),
            next_line: Mutex::new(LINE_AFTER),
        }
    }

    pub fn show(&self, stage: impl Into<Work>, done: usize, total: usize) {
        if let Some(line) = self.advance(self.started.elapsed(), stage, done, total) {
            self.voice.remark(line);
        }
    }

    /// Moves the bar, or returns the log's next line if one is due.
    fn advance(
        &self,
        elapsed: Duration,
        stage: impl Into<Work>,
        done: usize,
        total: usize,
    ) -> Option<String> {
        // Tuning comes in parts, and the end of one would pass for the end of all.
        if self.voice.quiet || elapsed < BAR_AFTER || done >= total {
            return None;
        }
        let stage = match stage.into() {
            Work::Matching => "matching",
            Work::Fit(Stage::Tuning) => "tuning",
            Work::Fit(Stage::Fitting) => "fitting",
            Work::Fit(Stage::Intervals) => "intervals",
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
            return Some(format!("{stage}: {}% after {} s", 100 * done / total, elapsed.as_secs()));
        }
        None
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        self.bar.get().inspect(|bar| bar.finish_and_clear());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn meter(quiet: bool, terminal: bool) -> Meter {
        let mut meter = Meter::new(&Voice::terminal(quiet));
        meter.terminal = terminal;
        meter
    }

    /// The lines of a job that takes a step every second for 200 seconds.
    fn lines(meter: &Meter) -> Vec<String> {
        let step = |done| meter.advance(Duration::from_secs(done), Stage::Intervals, done as usize, 200);
        (0..200).filter_map(step).collect()
    }

    #[test]
    fn a_log_gets_plain_lines_ever_more_seldom() {
        let meter = meter(false, false);
        let expected =
            [2, 4, 8, 16, 32, 64, 124, 184].map(|at| format!("intervals: {}% after {at} s", at / 2));
        assert_eq!(lines(&meter), expected);
        assert!(meter.bar.get().is_none());
    }

    #[test]
    fn a_terminal_gets_a_bar_on_long_work_only() {
        let meter = meter(false, true);
        meter.advance(BAR_AFTER / 2, Stage::Tuning, 1, 9);
        assert!(meter.bar.get().is_none());
        meter.advance(BAR_AFTER, Stage::Tuning, 2, 9);
        assert!(lines(&meter).is_empty());
        let bar = meter.bar.get().unwrap().clone();
        assert_eq!((&*bar.message(), bar.position(), bar.length()), ("intervals", 199, Some(200)));
        drop(meter);
        assert!(bar.is_finished());
    }

    #[test]
    fn quiet_gets_neither() {
        for meter in [meter(true, false), meter(true, true)] {
            assert!(lines(&meter).is_empty() && meter.bar.get().is_none());
        }
    }
}
