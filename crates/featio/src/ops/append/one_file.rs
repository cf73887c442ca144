//! One output that grows by batches.
//!
//! An encoder borrows its options and stays on one thread, while a writer is an owned value that any
//! thread may use. So the encoder has a thread of its own, for as long as the writer lives.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::{self, JoinHandle};

use super::Settings;
use crate::base::error::{Error, Result};
use crate::output::{Guard, Output, Writer, Written};
use crate::records::Chunk;
use crate::source::lists_named_by;

pub struct OneFile {
    /// Takes a batch, or `None` for the end. Closing it before that abandons the output.
    batches: Option<Sender<Option<Chunk>>>,
    /// The answer to each. The last has what was written.
    answers: Receiver<Result<Written>>,
    thread: Option<JoinHandle<()>>,
    /// What ended the work, if anything has.
    failure: Option<Error>,
    process: u32,
}

/// Says with `answer` that the output is claimed, and that each batch is taken.
fn encode(
    output: &Output,
    Settings { format, options, origin }: &Settings,
    batches: &Receiver<Option<Chunk>>,
    answer: impl Fn(),
) -> Result<Written> {
    let guard = Guard::new(options.force, || lists_named_by(&origin.reading));
    // The caller may change its working directory before the end.
    let lasting = output.path().map(std::path::absolute).transpose()?;
    let lasting = lasting.map_or_else(Output::stdout, Output::from);
    let writer = Writer::new(&lasting, format, options, &guard, origin.clone());
    let mut writer = writer.map_err(|error| error.about(output.shown()))?;
    writer.shown = output.shown();
    answer();
    let mut is_first = true;
    while let Some(chunk) = batches.recv().map_err(|_| Error::interrupted())? {
        // The first batch goes straight to the encoder, which so refuses at once what it cannot hold.
        match std::mem::take(&mut is_first) {
            true => writer.write(&chunk.into_records()?.view(), |_| Ok(()))?,
            false => writer.push(&chunk)?,
        }
        answer();
    }
    Ok(writer.finish()?.0)
}

impl OneFile {
    pub(super) fn begin(output: Output, settings: Settings) -> Result<Self> {
        let (batches, received) = channel();
        let (answer, answers) = channel();
        let thread = thread::Builder::new().spawn(move || {
            let go_on = || drop(answer.send(Ok(Written::default())));
            drop(answer.send(encode(&output, &settings, &received, go_on)));
        })?;
        let (batches, thread) = (Some(batches), Some(thread));
        let mut file =
            Self { batches, answers, thread, failure: None, process: std::process::id() };
        file.answer().map(|_| file)
    }

    fn answer(&mut self) -> Result<Written> {
        let answer = self.answers.recv().expect("the encoder's thread answers unless it panics");
        answer.inspect_err(|error| self.failure = Some(error.clone()))
    }

    fn ask(&mut self, batch: Option<Chunk>) -> Result<Written> {
        if let Some(failure) = &self.failure {
            return Err(failure.clone().after("the output was given up after this error: "));
        }
        self.batches.iter().zip([batch]).for_each(|(batches, batch)| drop(batches.send(batch)));
        self.answer()
    }

    pub fn add(&mut self, batch: Chunk) -> Result<()> {
        self.ask(Some(batch)).map(drop)
    }

    pub fn finish(mut self) -> Result<Written> {
        self.ask(None)
    }
}

impl Drop for OneFile {
    /// Waits until the temporary file has gone. A forked child has no thread to wait for.
    fn drop(&mut self) {
        let (batches, thread) = (self.batches.take(), self.thread.take());
        if self.process == std::process::id() {
            drop(batches);
            drop(thread.map(JoinHandle::join));
        } else {
            std::mem::forget((batches, thread));
        }
    }
}
