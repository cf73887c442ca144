//! Reading a named pipe or a device in a way that can be interrupted.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::Path;
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::time::Duration;

use crate::base::error::Result;
use crate::base::options::ReadOptions;

/// How long to wait for bytes before asking whether to go on.
const PATIENCE: Duration = Duration::from_millis(50);

/// Opening and reading a pipe block for as long as its writer likes. A thread of its own does
/// both, so that the reader can ask the progress hook in the meantime.
pub struct Pipe {
    parts: Receiver<io::Result<Vec<u8>>>,
    current: Cursor<Vec<u8>>,
    options: ReadOptions,
}

/// Sends a file's bytes until they end or nobody listens.
fn send_all(path: &Path, parts: &SyncSender<io::Result<Vec<u8>>>) -> io::Result<()> {
    let mut file = File::open(path)?;
    loop {
        let mut part = vec![0; 64 << 10];
        match file.read(&mut part) {
            Ok(0) => return Ok(()),
            Ok(count) => part.truncate(count),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            Err(error) => return Err(error),
        }
        if parts.send(Ok(part)).is_err() {
            return Ok(());
        }
    }
}

impl Pipe {
    pub fn open(path: &Path, options: &ReadOptions) -> Result<Self> {
        let (sender, parts) = sync_channel(16);
        let path = path.to_owned();
        std::thread::Builder::new().spawn(move || {
            if let Err(error) = send_all(&path, &sender) {
                // If the reader has gone, there is nobody to tell.
                let _ = sender.send(Err(error));
            }
        })?;
        Ok(Self { parts, current: Cursor::default(), options: options.clone() })
    }
}

impl Read for Pipe {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        while self.current.position() == self.current.get_ref().len() as u64 {
            match self.parts.recv_timeout(PATIENCE) {
                Ok(part) => self.current = Cursor::new(part?),
                Err(RecvTimeoutError::Timeout) => {
                    self.options.report(0, 0).map_err(io::Error::other)?
                }
                Err(RecvTimeoutError::Disconnected) => return Ok(0),
            }
        }
        self.current.read(into)
    }
}
