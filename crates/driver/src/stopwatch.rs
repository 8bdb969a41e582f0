//! Time by phase.

use std::time::{Duration, Instant};

/// Adds up how long each phase takes. One that is off never reads the clock.
#[derive(Default)]
pub struct Stopwatch {
    last: Option<Instant>,
    laps: Vec<(&'static str, Duration)>,
}

impl Stopwatch {
    pub fn new(on: bool) -> Self {
        Self { last: on.then(Instant::now), laps: Vec::new() }
    }

    /// Counts the time since the last lap toward `phase`.
    #[inline]
    pub fn lap(&mut self, phase: &'static str) {
        if let Some(last) = self.last {
            let now = *self.last.insert(Instant::now());
            self.add(phase, now - last);
        }
    }

    /// Takes, for the time since the last lap, what other stopwatches measured meanwhile.
    pub fn adopt(&mut self, laps: impl IntoIterator<Item = (&'static str, Duration)>) {
        for (phase, time) in laps {
            self.add(phase, time);
        }
        self.last = self.last.map(|_| Instant::now());
    }

    pub fn laps(&self) -> impl Iterator<Item = (&'static str, Duration)> {
        self.laps.iter().copied()
    }

    fn add(&mut self, phase: &'static str, time: Duration) {
        match self.laps.iter_mut().find(|lap| lap.0 == phase) {
            Some(lap) => lap.1 += time,
            None => self.laps.push((phase, time)),
        }
    }
}
