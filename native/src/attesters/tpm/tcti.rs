//! The ways to reach a TPM, under the names that the TCG's software stack gives them.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::mpsc;
use std::time::Duration;
use std::{fmt, thread};

use ca2a_response::InvalidInput;

use super::wire::Response;
use crate::attesters::error::{AttesterError, Result, bad_setting};

const TIMEOUT: Duration = Duration::from_secs(10);
const MAX_RESPONSE_BYTES: usize = 4096;
/// `TPM_SEND_COMMAND` at locality 0, in the protocol of Microsoft's simulator.
const SEND_COMMAND: [u8; 5] = [0, 0, 0, 8, 0];
const FORMS: &str = "the TCTI is device:PATH, or swtpm: or mssim: and then host=HOST,port=PORT or \
                     path=PATH. To share a TPM with other programs, use device:/dev/tpmrm0";

/// How to reach a TPM: by default `device:/dev/tpmrm0`.
///
/// It is parsed from `device:PATH`, or for a simulator from `swtpm:` or `mssim:` and then
/// `host=HOST,port=PORT` or `path=PATH`. A simulator is by default at `localhost` and port 2321,
/// and Microsoft's must be powered on and started already. Any other form is refused.
///
/// `/dev/tpmrm0` shares the TPM with other programs, and `/dev/tpm0` does not. The TPM has 10
/// seconds for each command.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tcti {
    place: Place,
    is_mssim: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Place {
    Device(PathBuf),
    Tcp(String, u16),
    UnixSocket(PathBuf),
}

impl Default for Tcti {
    fn default() -> Self {
        Self {
            place: Place::Device("/dev/tpmrm0".into()),
            is_mssim: false,
        }
    }
}

impl FromStr for Tcti {
    type Err = InvalidInput;

    fn from_str(text: &str) -> Result<Self, InvalidInput> {
        let (name, settings) = text.split_once(':').unwrap_or((text, ""));
        let place = match (name, settings) {
            ("device", "") => return Ok(Self::default()),
            ("device", path) => Some(Place::Device(path.into())),
            ("swtpm" | "mssim", _) => Place::of_simulator(settings),
            _ => None,
        };
        Ok(Self {
            place: place.ok_or_else(|| bad_setting(FORMS))?,
            is_mssim: name == "mssim",
        })
    }
}

impl Tcti {
    /// Each command has a connection of its own, so that a fork shares none and other programs get
    /// their turn. It has a thread too, since a device cannot be given a timeout.
    pub(super) fn exchange(&self, command: Vec<u8>) -> Result<Vec<u8>> {
        let (tcti, (sender, receiver)) = (self.clone(), mpsc::channel());
        thread::Builder::new().spawn(move || sender.send(tcti.exchange_here(&command)))?;
        let response = (receiver.recv_timeout(TIMEOUT)).unwrap_or(Err(ErrorKind::TimedOut.into()));
        response.map_err(|error| {
            AttesterError::new(format_args!(
                "no answer from the TPM at {}: {error}",
                self.place
            ))
        })
    }

    fn exchange_here(&self, command: &[u8]) -> io::Result<Vec<u8>> {
        let mut link = self.place.open()?;
        if self.is_mssim {
            let size = (command.len() as u32).to_be_bytes();
            link.write_all(&[&SEND_COMMAND[..], &size, command].concat())?;
            // The response's size, which its header has too.
            link.read_exact(&mut [0; 4])?;
        } else {
            link.write_all(command)?;
        }
        // A device may drop whatever the first read has no room for.
        let (mut response, mut filled) = (vec![0; MAX_RESPONSE_BYTES], 0);
        while Response::size(&response[..filled]).is_none_or(|size| filled < size) {
            match link.read(&mut response[filled..]) {
                Ok(0) => return Err(ErrorKind::UnexpectedEof.into()),
                Ok(count) => filled += count,
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        response.truncate(Response::size(&response).unwrap_or(filled));
        Ok(response)
    }
}

trait Link: Read + Write {}

impl<T: Read + Write> Link for T {}

impl Place {
    fn of_simulator(settings: &str) -> Option<Self> {
        let (mut host, mut port, mut path) = ("localhost", 2321, None);
        for setting in settings.split_terminator(',') {
            match setting.split_once('=')? {
                ("host", name) => host = name,
                ("port", number) => port = number.parse().ok()?,
                ("path", socket) => path = Some(Self::UnixSocket(socket.into())),
                _ => return None,
            }
        }
        Some(path.unwrap_or_else(|| Self::Tcp(host.into(), port)))
    }

    fn open(&self) -> io::Result<Box<dyn Link>> {
        match self {
            Self::Device(path) => open_device(path),
            Self::UnixSocket(path) => open_socket(path),
            Self::Tcp(host, port) => {
                let stream = TcpStream::connect((host.as_str(), *port))?;
                stream.set_read_timeout(Some(TIMEOUT))?;
                Ok(Box::new(stream))
            }
        }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Device(path) | Self::UnixSocket(path) => path.display().fmt(f),
            Self::Tcp(host, port) => write!(f, "{host}, port {port}"),
        }
    }
}

fn open_device(path: &Path) -> io::Result<Box<dyn Link>> {
    let device = File::options().read(true).write(true).open(path)?;
    // A command would overwrite the start of a file or a disk.
    #[cfg(unix)]
    let is_device = std::os::unix::fs::FileTypeExt::is_char_device(&device.metadata()?.file_type());
    #[cfg(not(unix))]
    let is_device = false;
    if !is_device {
        return Err(io::Error::other("it is not a character device"));
    }
    Ok(Box::new(device))
}

#[cfg(unix)]
fn open_socket(path: &Path) -> io::Result<Box<dyn Link>> {
    let stream = std::os::unix::net::UnixStream::connect(path)?;
    stream.set_read_timeout(Some(TIMEOUT))?;
    Ok(Box::new(stream))
}

#[cfg(not(unix))]
fn open_socket(_: &Path) -> io::Result<Box<dyn Link>> {
    Err(ErrorKind::Unsupported.into())
}
