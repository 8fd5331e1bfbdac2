//! Logging what anyone can provoke, without letting them fill the log.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use ca2a_response::bridge::settings::callee_constants;

use crate::lock;

/// Allows each topic a few times a minute.
#[derive(Debug)]
pub struct Seldom {
    times: u32,
    interval: Duration,
    /// When each topic's interval began, and how often it has come up since.
    topics: Mutex<HashMap<&'static str, (Instant, u32)>>,
}

impl Seldom {
    /// `times` is for each topic.
    pub fn new(times: u32) -> Self {
        let interval = callee_constants().warning_interval.0;
        Self {
            times,
            interval,
            topics: Mutex::default(),
        }
    }

    /// Whether to log `topic` this time.
    pub fn allows(&self, topic: &'static str) -> bool {
        let (mut topics, now) = (lock(&self.topics), Instant::now());
        let (began, count) = topics.entry(topic).or_insert((now, 0));
        if now - *began >= self.interval {
            (*began, *count) = (now, 0);
        }
        *count = count.saturating_add(1);
        *count <= self.times
    }
}

impl Default for Seldom {
    fn default() -> Self {
        Self::new(1)
    }
}
