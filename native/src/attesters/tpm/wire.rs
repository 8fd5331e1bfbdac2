//! How commands and responses are laid out, from parts 1 and 2 of the TPM 2.0 library.

pub(super) const SHA256: u16 = 0x000b;
const HEADER_BYTES: usize = 10;

const NO_SESSIONS: u16 = 0x8001;
const SESSIONS: u16 = 0x8002;
/// A `TPMS_AUTH_COMMAND` for `TPM_RS_PW`, with no nonce, no attributes and an empty password.
const EMPTY_PASSWORD: [u8; 9] = [0x40, 0, 0, 9, 0, 0, 0, 0, 0];

/// A command whose response has no handles.
pub(super) struct Command {
    pub name: &'static str,
    code: u32,
    /// Whether its first handle needs authorization, for which we offer an empty password.
    is_authorized: bool,
}

impl Command {
    pub const NV_READ: Self = Self::new("TPM2_NV_Read", 0x14e, true);
    pub const NV_READ_PUBLIC: Self = Self::new("TPM2_NV_ReadPublic", 0x169, false);
    pub const PCR_READ: Self = Self::new("TPM2_PCR_Read", 0x17e, false);
    pub const QUOTE: Self = Self::new("TPM2_Quote", 0x158, true);
    pub const READ_PUBLIC: Self = Self::new("TPM2_ReadPublic", 0x173, false);

    const fn new(name: &'static str, code: u32, is_authorized: bool) -> Self {
        Self {
            name,
            code,
            is_authorized,
        }
    }

    pub fn encode(&self, handles: &[u32], parameters: &[u8]) -> Vec<u8> {
        let mut body = Vec::from_iter(handles.iter().flat_map(|handle| handle.to_be_bytes()));
        if self.is_authorized {
            body.extend((EMPTY_PASSWORD.len() as u32).to_be_bytes());
            body.extend(EMPTY_PASSWORD);
        }
        body.extend(parameters);
        let tag = if self.is_authorized {
            SESSIONS
        } else {
            NO_SESSIONS
        };
        let size = (HEADER_BYTES + body.len()) as u32;
        let (tag, size, code) = (
            tag.to_be_bytes(),
            size.to_be_bytes(),
            self.code.to_be_bytes(),
        );
        [&tag[..], &size, &code, &body].concat()
    }
}

pub(super) struct Response<'a> {
    /// Zero for success.
    pub code: u32,
    pub parameters: Fields<'a>,
}

impl<'a> Response<'a> {
    /// The size of a whole response, once `start` has its header.
    pub fn size(start: &[u8]) -> Option<usize> {
        let mut header = Fields(start.get(..HEADER_BYTES)?);
        let _tag = header.u16()?;
        header.u32()?.try_into().ok()
    }

    pub fn decode(response: &'a [u8]) -> Option<Self> {
        let mut fields = Fields(response);
        let (tag, _size, code) = (fields.u16()?, fields.u32()?, fields.u32()?);
        let parameters = match tag {
            NO_SESSIONS => fields,
            SESSIONS => {
                let size = fields.u32()?.try_into().ok()?;
                Fields(fields.take(size)?)
            }
            _ => return None,
        };
        Some(Self { code, parameters })
    }
}

/// The bytes that are still to be read.
pub(super) struct Fields<'a>(pub &'a [u8]);

impl<'a> Fields<'a> {
    pub fn take(&mut self, length: usize) -> Option<&'a [u8]> {
        self.0.split_off(..length)
    }

    pub fn u8(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }

    pub fn u16(&mut self) -> Option<u16> {
        self.take(2)?.try_into().ok().map(u16::from_be_bytes)
    }

    pub fn u32(&mut self) -> Option<u32> {
        self.take(4)?.try_into().ok().map(u32::from_be_bytes)
    }

    /// A `TPM2B`: bytes after their length.
    pub fn sized(&mut self) -> Option<&'a [u8]> {
        let length = self.u16()?;
        self.take(length.into())
    }
}
