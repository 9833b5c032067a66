//! Saying why a call got no reply, in words that point to the remedy.

use std::error::Error;
use std::{io, iter};

use rustls::AlertDescription;

pub(super) fn explain(error: &reqwest::Error) -> String {
    let cause = root_cause(error);
    let io_kind = find::<io::Error>(error).map(io::Error::kind);
    match find::<rustls::Error>(error) {
        Some(rustls::Error::InvalidCertificate(flaw)) => {
            format!("its certificate is not trusted ({flaw})")
        }
        Some(rustls::Error::InvalidMessage(_)) => {
            "that port does not speak TLS; try http://, or the port of its HTTPS proxy".into()
        }
        Some(rustls::Error::AlertReceived(AlertDescription::NoApplicationProtocol)) => {
            "that port does not speak HTTP/1.1, and may be one for gRPC".into()
        }
        _ if io_kind == Some(io::ErrorKind::ConnectionRefused) => {
            format!("nothing listens on that port ({cause})")
        }
        _ if error.is_request() && !error.is_connect() && !error.is_timeout() => {
            format!("no HTTP reply came ({cause}); the port may be one for gRPC, or need https://")
        }
        _ => cause,
    }
}

pub(super) fn root_cause(mut error: &dyn Error) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    error.to_string()
}

fn find<'a, T: Error + 'static>(error: &'a (dyn Error + 'static)) -> Option<&'a T> {
    iter::successors(Some(error), |error| inside(*error)).find_map(|error| error.downcast_ref())
}

/// An I/O error's `source` skips the error that it wraps.
fn inside<'a>(error: &'a (dyn Error + 'static)) -> Option<&'a (dyn Error + 'static)> {
    match error.downcast_ref::<io::Error>() {
        Some(error) => Some(error.get_ref()?),
        None => error.source(),
    }
}
