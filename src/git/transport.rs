//! Carries git's smart protocol over our own HTTP client.
//!
//! libgit2's own client sends credentials only after a 401, has no deadline for a whole request, and needs
//! OpenSSL with proxy and certificate settings of its own. Here libgit2 still speaks the protocol, and
//! [`Connection`] makes each request.

use std::cell::RefCell;
use std::io::{self, Cursor, Read, Write};
use std::sync::{Arc, LazyLock};

use git2::transport::{Service, SmartSubtransport, SmartSubtransportStream, Transport};
use parking_lot::Mutex;

use super::connection::{Connection, Download, Protocol};

/// The address that libgit2 is given. The real one is the connection's.
pub(super) const URL: &str = "arnsync://remote";
/// A push is held in memory until it is whole.
const MAX_REQUEST_BYTES: usize = 256 << 20;

thread_local! {
    /// libgit2 makes its transport on the calling thread, and can pass it nothing but a URL.
    static CURRENT: RefCell<Option<Session>> = const { RefCell::new(None) };
}

#[allow(unsafe_code)]
static REGISTERED: LazyLock<Result<(), String>> = LazyLock::new(|| {
    let make_transport = |remote: &git2::Remote| {
        let session = CURRENT.with_borrow(Option::clone);
        let session = session.ok_or_else(|| git2::Error::from_str("there is no connection"))?;
        Transport::smart(remote, true, session)
    };
    // SAFETY: registering must not overlap with the making of a transport. Every transport is made inside
    // `over`, which first waits for this to end.
    unsafe { git2::transport::register("arnsync", make_transport) }
        .map_err(|error| error.to_string())
});

/// Runs `work`, in which a remote at [`URL`] talks over `connection`.
///
/// A fetch takes `known_refs`, if given, for the server's list of refs.
///
/// libgit2 reduces an error to its text, so a failed request replaces the error that `work` returns.
pub(super) fn over<T>(
    connection: Connection,
    known_refs: Option<Vec<u8>>,
    work: impl FnOnce() -> anyhow::Result<T>,
) -> anyhow::Result<T> {
    REGISTERED.clone().map_err(anyhow::Error::msg)?;
    let session = Session {
        connection: Arc::new(connection),
        known_refs,
        failure: Arc::default(),
    };
    CURRENT.set(Some(session.clone()));
    let result = work();
    CURRENT.set(None);
    result.map_err(|error| session.failure.lock().take().unwrap_or(error))
}

/// The requests of one listing, fetch or push.
#[derive(Clone)]
struct Session {
    connection: Arc<Connection>,
    known_refs: Option<Vec<u8>>,
    failure: Arc<Mutex<Option<anyhow::Error>>>,
}

impl Session {
    /// Keeps the error for [`over`], and gives libgit2 its text.
    fn fail(&self, error: anyhow::Error) -> io::Error {
        let text = error.to_string().replace('\0', "");
        self.failure.lock().get_or_insert(error);
        io::Error::other(text)
    }
}

impl SmartSubtransport for Session {
    fn action(
        &self,
        _url: &str,
        service: Service,
    ) -> Result<Box<dyn SmartSubtransportStream>, git2::Error> {
        Ok(Box::new(Exchange {
            session: self.clone(),
            service,
            request: Vec::new(),
            answer: None,
        }))
    }

    fn close(&self) -> Result<(), git2::Error> {
        Ok(())
    }
}

/// One request and its answer. libgit2 writes the whole request, and its first read sends it.
struct Exchange {
    session: Session,
    service: Service,
    request: Vec<u8>,
    answer: Option<Answer>,
}

enum Answer {
    Listing(Cursor<Vec<u8>>),
    Stream(Box<Download>),
}

impl Exchange {
    fn send(&mut self) -> anyhow::Result<Answer> {
        let connection = &self.session.connection;
        let request = std::mem::take(&mut self.request);
        let listing = |program| {
            let refs = mask_invalid_utf8(&connection.list(program, Protocol::Version0)?);
            Ok(Answer::Listing(Cursor::new(refs)))
        };
        let stream = |program| {
            let download = connection.call(program, Protocol::Version0, request)?;
            Ok(Answer::Stream(Box::new(download)))
        };
        match self.service {
            Service::UploadPackLs => match &self.session.known_refs {
                Some(refs) => Ok(Answer::Listing(Cursor::new(refs.clone()))),
                None => listing("git-upload-pack"),
            },
            Service::ReceivePackLs => listing("git-receive-pack"),
            Service::UploadPack => stream("git-upload-pack"),
            Service::ReceivePack => stream("git-receive-pack"),
        }
    }

    fn read_answer(&mut self, buffer: &mut [u8]) -> anyhow::Result<usize> {
        let answer = match self.answer.take() {
            Some(answer) => answer,
            None => self.send()?,
        };
        match self.answer.insert(answer) {
            Answer::Listing(refs) => Ok(refs.read(buffer)?),
            Answer::Stream(download) => download.read(buffer),
        }
    }
}

impl Read for Exchange {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.read_answer(buffer)
            .map_err(|error| self.session.fail(error))
    }
}

impl Write for Exchange {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.request.len() + bytes.len() > MAX_REQUEST_BYTES {
            let limit = MAX_REQUEST_BYTES >> 20;
            let error = anyhow::anyhow!("the push would be larger than {limit} MiB");
            return Err(self.session.fail(error));
        }
        self.request.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Puts `?` in place of each byte that is not UTF-8, since git2 panics on such a ref name.
///
/// The lengths in the listing stay right. No real ref has a `?` in its name, so these are passed over.
fn mask_invalid_utf8(listing: &[u8]) -> Vec<u8> {
    let mut masked = Vec::with_capacity(listing.len());
    for chunk in listing.utf8_chunks() {
        masked.extend(chunk.valid().bytes());
        masked.extend(chunk.invalid().iter().map(|_| b'?'));
    }
    masked
}
