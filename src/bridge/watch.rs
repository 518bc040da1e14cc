//! Runs a command on a thread of its own, while the interpreter's thread shows progress and looks out for interrupts.

use super::commands;
use super::options::spelt;
use super::request::{Failure, Fault, Language, Outcome, Reply, Request};
use crate::cli::screen::harmless;
use crate::cli::voice::{Audience, Message};
use crate::transport::drive::{guard, keep_panics_quiet};
use crate::types::control::Control;
use crate::types::error::Error;
use crate::types::wording::respell;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::{sync::Arc, thread, time::Duration};

const POLL: Duration = Duration::from_millis(50);
/// As much as a program's first thread has.
const STACK: usize = 8 << 20;

/// An interpreter. It is only called on the thread that called [`run`].
pub trait Host {
    /// What ends a command early, to be raised once its threads have stopped.
    type Interrupt;

    /// Shows a line on progress.
    fn say(&mut self, line: &str) -> Result<(), Self::Interrupt>;

    /// Fails if the user has asked to stop.
    fn poll(&mut self) -> Result<(), Self::Interrupt>;
}

/// Passes messages to the interpreter's thread. `None` marks their end.
struct Forwarder {
    sender: Sender<Option<Message>>,
    language: Language,
    terminal: bool,
}

impl Audience for Forwarder {
    fn hear(&self, message: Message) -> Result<(), Error> {
        _ = self.sender.send(Some(message));
        Ok(())
    }

    fn spell(&self, option: &str) -> String {
        format!("`{}`", spelt(option, self.language.renamed))
    }

    fn has_terminal(&self) -> bool {
        self.terminal
    }
}

/// Runs a command to its end, or until the host interrupts it. A panic is a failure like any other.
pub fn run<H: Host>(request: Request, host: &mut H) -> Result<Outcome, H::Interrupt> {
    keep_panics_quiet();
    let ((sender, receiver), control) = (mpsc::channel(), Control::default());
    let forwarder = Arc::new(Forwarder { sender, language: request.language, terminal: request.terminal });
    let work = || {
        leave_signals_to_the_interpreter();
        let result = guard("alb", || commands::run(request, forwarder.clone(), control.clone())).flatten();
        _ = forwarder.sender.send(None);
        result
    };

    let (mut text, mut notes, mut warnings) = (String::new(), Vec::new(), Vec::new());
    let mut watch = || loop {
        match receiver.recv_timeout(POLL) {
            Ok(Some(Message::Results(results))) => text += &harmless(&results),
            Ok(Some(Message::Notes(more, _))) => notes.extend(more.iter().map(|note| harmless(note))),
            Ok(Some(Message::Warning(warning))) => warnings.push(harmless(&warning)),
            Ok(Some(Message::Remark(line))) => host.say(&harmless(&line))?,
            Err(RecvTimeoutError::Timeout) => host.poll()?,
            Ok(None) | Err(RecvTimeoutError::Disconnected) => return Ok(()),
        }
    };
    let result =
        thread::scope(|scope| match thread::Builder::new().stack_size(STACK).spawn_scoped(scope, work) {
            Ok(worker) => {
                watch().inspect_err(|_| control.cancel())?;
                Ok(worker.join().expect("its panics are caught"))
            }
            Err(error) => Ok(Err(Error::Failed(format!("cannot start a thread: {error}")))),
        })?;
    let reply = |reply: Reply| Reply { text: harmless(&reply.text) + text.trim_end(), notes, ..reply };
    let failure = |error: Error| {
        let message = harmless(&respell(&error.to_string(), |option| forwarder.spell(option)));
        Failure { fault: Fault::of(&error), message }
    };
    Ok(Outcome { warnings, result: result.map(reply).map_err(failure) })
}

/// R's handlers may only run on its own thread. The threads that this one starts inherit its mask.
fn leave_signals_to_the_interpreter() {
    #[cfg(unix)]
    // SAFETY: the set is initialized before it is read, and only this thread's mask changes.
    unsafe {
        let mut signals = std::mem::zeroed();
        libc::sigemptyset(&mut signals);
        libc::sigaddset(&mut signals, libc::SIGINT);
        libc::sigaddset(&mut signals, libc::SIGPIPE);
        libc::pthread_sigmask(libc::SIG_BLOCK, &signals, std::ptr::null_mut());
    }
}
