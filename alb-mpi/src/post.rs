//! All calls into MPI. None of them blocks, so a rank that stops can never hang another.

use mpi::{
    Rank,
    datatype::Equivalence,
    request::{Request, StaticScope},
    topology::SimpleCommunicator,
    traits::{Communicator, Destination, Source},
};
use std::collections::{HashMap, VecDeque};

pub use mpi::Tag;

/// A buffer that MPI may still be reading or filling.
struct Transfer {
    /// `None` once MPI is done with the buffer.
    request: Option<Request<'static, [u8]>>,
    buffer: Vec<u8>,
}

impl Transfer {
    fn start(mut buffer: Vec<u8>, begin: impl FnOnce(&'static mut [u8]) -> Request<'static, [u8]>) -> Self {
        // SAFETY: the bytes are on the heap, so they stay in place when the transfer moves. Nothing touches
        // or frees them before `is_done`: a rank that gives up aborts with its transfers still in hand.
        let bytes = unsafe { std::slice::from_raw_parts_mut(buffer.as_mut_ptr(), buffer.len()) };
        Self { request: Some(begin(bytes)), buffer }
    }

    fn is_done(&mut self) -> bool {
        self.request = self.request.take().and_then(|request| request.test().err());
        self.request.is_none()
    }
}

/// The messages of one rank, on their way in and out.
pub struct Post {
    world: SimpleCommunicator,
    outgoing: VecDeque<Transfer>,
    /// By sender and tag, in the order of sending.
    incoming: HashMap<(usize, Tag), VecDeque<Transfer>>,
    spare: Vec<Vec<u8>>,
    moved: u64,
}

// SAFETY: MPI runs at `MPI_THREAD_SERIALIZED` or above, where any thread may call it while no other does.
// Every call goes through a `&mut Post`, and there is one `Post`.
unsafe impl Send for Post {}

impl Post {
    pub fn new(world: SimpleCommunicator) -> Self {
        Self { world, outgoing: VecDeque::new(), incoming: HashMap::new(), spare: Vec::new(), moved: 0 }
    }

    /// This rank, and the number of ranks.
    pub fn place(&self) -> (usize, usize) {
        (self.world.rank() as usize, self.world.size() as usize)
    }

    pub fn send(&mut self, to: usize, tag: Tag, message: &[u8]) {
        let mut buffer = self.buffer();
        buffer.clear();
        buffer.extend_from_slice(message);
        let receiver = self.world.process_at_rank(to as Rank);
        self.outgoing.push_back(Transfer::start(buffer, |bytes| {
            receiver.immediate_send_with_tag(StaticScope, &*bytes, tag)
        }));
        self.moved += 1;
    }

    /// Hands `read` the next message from a rank under a tag, if all of it has arrived.
    pub fn take<T>(&mut self, from: usize, tag: Tag, read: impl FnOnce(&[u8]) -> T) -> Option<T> {
        let transfer = self.incoming.get_mut(&(from, tag))?.pop_front_if(Transfer::is_done)?;
        let result = read(&transfer.buffer);
        self.spare.push(transfer.buffer);
        self.moved += 1;
        Some(result)
    }

    /// A free buffer. Asking after an unfinished send costs a turn of MPI's progress engine, so only the
    /// oldest is asked after, and only when its buffer is wanted.
    fn buffer(&mut self) -> Vec<u8> {
        let sent = || self.outgoing.pop_front_if(Transfer::is_done).map(|transfer| transfer.buffer);
        self.spare.pop().or_else(sent).unwrap_or_default()
    }

    /// Starts receiving whatever has been announced. Returns a count that rises whenever a message moves.
    pub fn advance(&mut self) -> u64 {
        while let Some((message, status)) = self.world.any_process().immediate_matched_probe() {
            let mut buffer = self.buffer();
            buffer.resize(status.count(u8::equivalent_datatype()) as usize, 0);
            let transfer =
                Transfer::start(buffer, |bytes| message.immediate_matched_receive_into(StaticScope, bytes));
            self.incoming
                .entry((status.source_rank() as usize, status.tag()))
                .or_default()
                .push_back(transfer);
            self.moved += 1;
        }

        self.moved
    }

    /// Waits until MPI is done with every buffer.
    pub fn flush(&mut self) {
        while !self.outgoing.iter_mut().chain(self.incoming.values_mut().flatten()).all(Transfer::is_done) {
            self.advance();
            std::thread::yield_now();
        }
    }

    /// Ends every rank of the job.
    pub fn abort(&mut self, status: u8) -> ! {
        self.world.abort(status.into())
    }
}
