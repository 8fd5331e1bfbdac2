//! Which user of this machine is at the other end of a TCP connection. Only Linux says.

use std::io;
use std::net::{IpAddr, SocketAddr, TcpListener, TcpStream};

/// Whether the system tells who connects to this loopback address.
pub(super) fn is_known(host: IpAddr) -> bool {
    let trial = || -> io::Result<bool> {
        let listener = TcpListener::bind((host, 0))?;
        let connection = TcpStream::connect(listener.local_addr()?)?;
        Ok(is_ours(connection.local_addr()?, connection.peer_addr()?))
    };
    trial().unwrap_or(false)
}

/// Whether a process of our own user holds the client's socket.
#[cfg(target_os = "linux")]
pub(super) fn is_ours(client: SocketAddr, server: SocketAddr) -> bool {
    linux::owner(client, server) == Some(rustix::process::geteuid().as_raw())
}

#[cfg(not(target_os = "linux"))]
pub(super) fn is_ours(_client: SocketAddr, _server: SocketAddr) -> bool {
    false
}

/// The messages are those of sock_diag(7).
#[cfg(target_os = "linux")]
mod linux {
    use std::net::{IpAddr, SocketAddr};

    use rustix::net::netlink::{SOCK_DIAG, SocketAddrNetlink};
    use rustix::net::{self, AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType};

    const BY_FAMILY: u16 = 20;
    const REQUEST: u16 = 1;
    const QUESTION_BYTES: u32 = 72;
    const TCP: u8 = 6;
    const LISTENING: u8 = 10;
    const ANY: [u8; 4] = [0xff; 4];

    // Where these are in the reply.
    const KIND: usize = 4;
    const STATE: usize = 17;
    const USER: usize = 80;
    const INODE: usize = 84;

    pub(super) fn owner(client: SocketAddr, server: SocketAddr) -> Option<u32> {
        let (family, flags) = (AddressFamily::NETLINK, SocketFlags::CLOEXEC);
        let kernel = net::socket_with(family, SocketType::DGRAM, flags, Some(SOCK_DIAG)).ok()?;
        // Connected, it takes no message from any other process.
        net::connect(&kernel, &SocketAddrNetlink::new(0, 0)).ok()?;
        net::send(&kernel, &question(client, server), SendFlags::empty()).ok()?;
        let mut reply = [0; 1024];
        let (length, _) = net::recv(&kernel, &mut reply, RecvFlags::empty()).ok()?;

        let reply = reply.get(..length)?;
        let number = |at: usize| Some(u32::from_ne_bytes(*reply.get(at..)?.first_chunk()?));
        let is_answer = reply.get(KIND..)?.starts_with(&BY_FAMILY.to_ne_bytes());
        // A socket that was closed has no inode, and may pass for root's. For one that is gone, the
        // kernel describes whatever listens on its port.
        number(USER).filter(|_| {
            is_answer && number(INODE) > Some(0) && reply.get(STATE) != Some(&LISTENING)
        })
    }

    fn question(client: SocketAddr, server: SocketAddr) -> Vec<u8> {
        let family = if client.is_ipv4() {
            AddressFamily::INET
        } else {
            AddressFamily::INET6
        };
        let host = |end: SocketAddr| match end.ip() {
            IpAddr::V4(host) => [&host.octets()[..], &[0; 12]].concat(),
            IpAddr::V6(host) => host.octets().into(),
        };
        let (sequence_and_sender, interface, states, cookie) =
            ([0; 8], [0; 4], ANY, [ANY, ANY].concat());
        [
            &QUESTION_BYTES.to_ne_bytes()[..],
            &BY_FAMILY.to_ne_bytes(),
            &REQUEST.to_ne_bytes(),
            &sequence_and_sender,
            &[family.as_raw() as u8, TCP, 0, 0],
            &states,
            &client.port().to_be_bytes(),
            &server.port().to_be_bytes(),
            &host(client),
            &host(server),
            &interface,
            &cookie,
        ]
        .concat()
    }
}
