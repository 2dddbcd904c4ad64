//! What kernels ask of a pipe, through `Service::Pipe`.

/// The reservation that a failed request gives.
pub const NO_RESERVATION: u64 = 0;

/// The end of a pipe.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    Read,
    Write,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Request {
    /// Moves the next packet. Gives 0, or -1 if the pipe is empty or full.
    Move,
    /// Moves the packet at an index of a reservation. Gives 0, or -1 if there is none.
    MoveReserved,
    /// Gives a reservation of a count of packets.
    Reserve,
    Commit,
    /// Gives the number of packets that wait to be read.
    Count,
    Capacity,
}

impl Request {
    const ALL: [Self; 6] =
        [Self::Move, Self::MoveReserved, Self::Reserve, Self::Commit, Self::Count, Self::Capacity];

    /// The service's first operand.
    pub fn encode(self, end: End) -> i64 {
        2 * self as i64 + end as i64
    }

    pub fn decode(operation: usize) -> (Self, End) {
        (Self::ALL[operation / 2], [End::Read, End::Write][operation % 2])
    }
}
