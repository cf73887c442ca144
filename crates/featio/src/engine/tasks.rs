//! Sharing out the work: a task is what one thread takes at a time.

use std::iter::Peekable;
use std::sync::Arc;

use super::cutting::{FileCutter, Request};
use super::piece::FilePiece;
use super::{Mode, Outcome};
use crate::base::error::{Error, Result};
use crate::select::DataFile;
use crate::transform::Unwanted;

/// A zip member up to this size is inflated whole by one thread, so that many inflate at once.
const WHOLE_MEMBER: u64 = 6 << 20;
const FILES_PER_TASK: usize = 64;
/// How much more than their size small files may give before their task pauses.
const MOST_SURPLUS: usize = 4 << 20;

pub enum Task {
    Files(Box<SmallFiles>),
    Piece(Box<FilePiece>),
    Failed(usize, Error),
}

/// Small files, each opened, read and decoded by the thread that gets them.
pub struct SmallFiles {
    files: std::vec::IntoIter<usize>,
    bytes: usize,
    open: Option<FileCutter>,
}

impl SmallFiles {
    fn next_piece(&mut self, request: &Request) -> Option<Result<FilePiece, (usize, Error)>> {
        let Request { plan, mode, .. } = request;
        loop {
            if let Some(open) = &mut self.open {
                let file = open.file();
                match open.next(request, &mut Unwanted::Nothing) {
                    Ok(Some(piece)) => return Some(Ok(piece)),
                    Ok(None) => self.open = None,
                    Err(error) => {
                        self.open = None;
                        return Some(Err((file, error)));
                    }
                }
            }
            let file = self.files.next()?;
            let entry = &plan.file(file).entry;
            let limits = &plan.options.limits;
            let reader = match mode {
                Mode::Skim | Mode::Index => entry.open(limits),
                _ => entry.load(limits),
            };
            match reader.and_then(|reader| FileCutter::new(request, file, reader, None)) {
                Ok(open) => self.open = Some(open),
                Err(error) => return Some(Err((file, error))),
            }
        }
    }
}

impl Task {
    /// The bytes that it holds or will read.
    pub fn weight(&self) -> usize {
        match self {
            Self::Files(files) => files.bytes,
            Self::Piece(piece) => piece.piece.weight,
            Self::Failed(..) => 0,
        }
    }

    /// Gives the outcomes, and what is left of the task. A small file may be compressed and unpack
    /// to any size, so a task pauses when it has given much, until that has been delivered.
    pub fn run(self, request: &Request) -> (Vec<Outcome>, Option<Self>) {
        let Request { plan, mode, .. } = request;
        let mut files = match self {
            Self::Piece(piece) => return (vec![piece.run(plan, *mode)], None),
            Self::Failed(file, error) => return (vec![Outcome::failure(plan, file, error)], None),
            Self::Files(files) => files,
        };
        let mut outcomes = Vec::with_capacity(files.files.len());
        let mut given = 0;
        while let Some(piece) = files.next_piece(request) {
            outcomes.push(match piece {
                Ok(piece) => {
                    given += piece.piece.weight;
                    piece.run(plan, *mode)
                }
                Err((file, error)) => Outcome::failure(plan, file, error),
            });
            if given > files.bytes + MOST_SURPLUS {
                return (outcomes, Some(Self::Files(files)));
            }
        }
        (outcomes, None)
    }
}

/// The tasks of some files, cut as they are asked for.
pub struct Tasks {
    request: Arc<Request>,
    files: Peekable<std::vec::IntoIter<usize>>,
    open: Option<FileCutter>,
    /// What is left of the records at the start that nobody needs.
    pub unwanted: Unwanted,
    pub threads: Option<usize>,
}

impl Tasks {
    pub fn new(request: Arc<Request>, files: Vec<usize>) -> Self {
        Self {
            threads: request.plan.options.threads,
            request,
            files: files.into_iter().peekable(),
            open: None,
            unwanted: Unwanted::Nothing,
        }
    }

    pub fn is_done(&mut self) -> bool {
        self.open.is_none() && self.files.peek().is_none()
    }

    /// The next file's size, if one thread should take all of it.
    fn next_if_small(&mut self) -> Option<(usize, usize)> {
        let plan = &self.request.plan;
        let DataFile { entry, format, .. } = plan.file(*self.files.peek()?);
        let is_inflated = entry.is_zip_member() && plan.options.resize.is_none();
        let most = if is_inflated { WHOLE_MEMBER } else { plan.piece_bytes() as u64 };
        // Unwanted records can be passed over only here, where the files are counted in order.
        let is_small = entry.size <= most
            && !entry.is_stream()
            && !format.expands
            && self.unwanted == Unwanted::Nothing;
        is_small.then(|| self.files.next()).flatten().map(|file| (file, entry.size as usize))
    }

    /// As many small files as make a piece's worth of bytes.
    fn small_files(&mut self) -> Option<Task> {
        let mut files = Vec::new();
        let mut bytes = 0;
        while bytes < self.request.plan.piece_bytes() && files.len() < FILES_PER_TASK {
            let Some((file, size)) = self.next_if_small() else { break };
            files.push(file);
            bytes += size;
        }
        (!files.is_empty()).then(|| {
            Task::Files(Box::new(SmallFiles { files: files.into_iter(), bytes, open: None }))
        })
    }
}

impl Iterator for Tasks {
    type Item = Task;

    fn next(&mut self) -> Option<Task> {
        loop {
            if let Some(mut open) = self.open.take() {
                match open.next(&self.request, &mut self.unwanted) {
                    Ok(Some(piece)) => {
                        self.open = Some(open);
                        return Some(Task::Piece(Box::new(piece)));
                    }
                    Ok(None) => {}
                    Err(error) => return Some(Task::Failed(open.file(), error)),
                }
            }
            if let Some(task) = self.small_files() {
                return Some(task);
            }
            let file = self.files.next()?;
            let plan = &self.request.plan;
            let opened = plan.file(file).entry.open_watched(&plan.options.limits, self.threads);
            match opened
                .and_then(|(reader, watched)| FileCutter::new(&self.request, file, reader, watched))
            {
                Ok(open) => self.open = Some(open),
                Err(error) => return Some(Task::Failed(file, error)),
            }
        }
    }
}
