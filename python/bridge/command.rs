//! The command, which is all native but for the handler of `serve MODULE:FUNCTION`.

use std::ffi::OsString;
use std::pin::Pin;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, mpsc};
use std::task::{Context, Poll, ready};
use std::thread;

use ca2a_response::bridge::Cross as _;
use ca2a_response::bridge::shapes::{AdmittedTaskFields, DeliveryAnswer};
use ca2a_response::callee::{Answer, Task};
use ca2a_response_command::{Failure, Handler, Interpreter};
use ca2a_response_tokio::callee::{Answers, Runner, Turn};
use ca2a_response_tokio::{BoxError, lock};
use futures_core::Stream;
use pyo3::prelude::*;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use crate::error::Result;
use crate::input::read;
use crate::output::{Any, ToPython as _};

/// How far a stream may run ahead of its connection, so that not every item needs a wake-up.
const AHEAD_BYTES: usize = 64 << 10;
/// What each answer counts besides its bytes.
const ANSWER_BYTES: usize = 256;

/// `load(name, max_concurrent_tasks)` returns an object like `_serving.Host`.
#[pyfunction]
pub fn run_command(py: Python<'_>, arguments: Vec<OsString>, load: Py<PyAny>) -> u8 {
    py.detach(|| ca2a_response_command::run(arguments, Some(&Loader(load))))
}

/// Writes to the command's log, in its format.
#[pyfunction]
pub fn log_to_command(is_error: bool, message: &str) {
    match is_error {
        true => tracing::error!(target: "ca2a_response", "{message}"),
        false => tracing::warn!(target: "ca2a_response", "{message}"),
    }
}

/// One task's way back to the server.
#[pyclass(frozen, module = "ca2a_response._native")]
pub struct Link {
    open: Mutex<Option<(UnboundedSender<Answer>, Turn)>>,
    unread_bytes: Arc<AtomicUsize>,
}

#[pymethods]
impl Link {
    /// Whether there is room for more. If not, the host is told when to resume.
    fn send(&self, answer: &Any<'_>) -> Result<bool> {
        let answer: Answer = read::<DeliveryAnswer>(answer)?.cross();
        let bytes = weight_of(&answer);
        let unread = self.unread_bytes.fetch_add(bytes, Ordering::Relaxed) + bytes;
        if let Some((answers, _)) = &*lock(&self.open) {
            // If nobody reads any more, the host is told to stop.
            _ = answers.send(answer);
        }
        Ok(unread < AHEAD_BYTES)
    }

    fn end_turn(&self) {
        if let Some((_, turn)) = &*lock(&self.open) {
            turn.pass_on();
        }
    }

    fn end(&self) {
        *lock(&self.open) = None;
    }
}

struct Loader(Py<PyAny>);

impl Interpreter for Loader {
    fn load(
        &self,
        name: &str,
        max_concurrent_tasks: Option<u64>,
    ) -> std::result::Result<Handler, Failure> {
        let (host, threads) = Python::attach(|py| {
            let loaded = (self.0.call1(py, (name, max_concurrent_tasks))).and_then(|host| {
                Ok((
                    host.clone_ref(py),
                    host.getattr(py, "threads")?.extract(py)?,
                ))
            });
            loaded.map_err(|error| {
                Failure::invalid(format_args!(
                    "cannot import the handler {name}: {}",
                    error.value(py)
                ))
            })
        })?;
        // The server's threads never wait for the interpreter's lock, which a handler may hold.
        let (events, waiting) = mpsc::channel();
        thread::spawn(move || tell(&host, &waiting));
        Ok(Handler {
            runner: Arc::new(Dispatcher {
                events,
                tasks: AtomicU64::new(0),
            }),
            threads,
        })
    }
}

enum Event {
    Start(Box<Task>, Link),
    Resume,
    Stop,
}

/// Passes each event to the host, with the number of its task.
fn tell(host: &Py<PyAny>, waiting: &mpsc::Receiver<(u64, Event)>) {
    while let Ok(first) = waiting.recv() {
        Python::attach(|py| {
            for (number, event) in [first].into_iter().chain(waiting.try_iter()) {
                let told = match event {
                    Event::Start(task, link) => {
                        let fields: AdmittedTaskFields = (*task).cross();
                        (fields.to_python(py))
                            .and_then(|task| host.call_method1(py, "start", (number, task, link)))
                    }
                    Event::Resume => host.call_method1(py, "resume", (number,)),
                    Event::Stop => host.call_method1(py, "stop", (number,)),
                };
                if let Err(error) = told {
                    error.write_unraisable(py, None);
                }
            }
        });
    }
}

struct Dispatcher {
    events: mpsc::Sender<(u64, Event)>,
    tasks: AtomicU64,
}

impl Runner for Dispatcher {
    fn start(&self, task: Task, turn: Turn) -> Answers {
        let (sender, answers) = unbounded_channel();
        let reader = Reader {
            number: self.tasks.fetch_add(1, Ordering::Relaxed),
            answers,
            unread_bytes: Arc::default(),
            events: self.events.clone(),
            has_ended: false,
        };
        let link = Link {
            open: Mutex::new(Some((sender, turn))),
            unread_bytes: Arc::clone(&reader.unread_bytes),
        };
        reader.tell(Event::Start(Box::new(task), link));
        Box::pin(reader)
    }
}

struct Reader {
    number: u64,
    answers: UnboundedReceiver<Answer>,
    unread_bytes: Arc<AtomicUsize>,
    events: mpsc::Sender<(u64, Event)>,
    has_ended: bool,
}

impl Reader {
    fn tell(&self, event: Event) {
        // If that thread is gone, the link is dropped, which fails the task.
        _ = self.events.send((self.number, event));
    }
}

impl Stream for Reader {
    type Item = std::result::Result<Answer, BoxError>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let answer = ready!(self.answers.poll_recv(cx));
        self.has_ended = !matches!(answer, Some(Answer::Item(_)));
        let bytes = answer.as_ref().map_or(0, weight_of);
        let unread = self.unread_bytes.fetch_sub(bytes, Ordering::Relaxed);
        if !self.has_ended && (AHEAD_BYTES..AHEAD_BYTES + bytes).contains(&unread) {
            self.tell(Event::Resume);
        }
        Poll::Ready(answer.map(Ok))
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        if !self.has_ended {
            self.tell(Event::Stop);
        }
    }
}

fn weight_of(answer: &Answer) -> usize {
    match answer {
        Answer::Item(bytes) => ANSWER_BYTES + bytes.len(),
        _ => ANSWER_BYTES,
    }
}
