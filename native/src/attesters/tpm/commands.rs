//! What the attesters ask of a TPM, from part 3 of the TPM 2.0 library.

use std::sync::Mutex;
use std::thread;
use std::time::Duration;

use ca2a_response::bridge::hardware::tpm;
use sha2::{Digest, Sha256};

use super::Tcti;
use super::key::Key;
use super::wire::{Command, Fields, Response, SHA256};
use crate::attesters::error::{AttesterError, Result};
use crate::attesters::per_process::PerProcess;
use crate::lock;

const OWNER: u32 = 0x4000_0001;
/// TPMs differ in how much they read at once, and this is within every PC's.
const NV_PIECE_BYTES: u16 = 512;
/// The PCRs are read apart from the quote, and one may be extended in between.
const QUOTE_ATTEMPTS: usize = 3;
/// `TPM_RC_YIELDED`, `TPM_RC_TESTING` and `TPM_RC_RETRY` ask for the same command again.
const TRY_AGAIN: [u32; 3] = [0x908, 0x90a, 0x922];
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

/// Some PCRs of the SHA-256 bank, one bit for each.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pcrs(u32);

impl Pcrs {
    pub const ALL: Self = Self(0x00ff_ffff);

    pub fn of(numbers: &[u32]) -> Option<Self> {
        let add = |bits: u32, number: &u32| (*number < 24).then(|| bits | 1 << number);
        let bits = numbers.iter().try_fold(0, add)?;
        (bits != 0).then_some(Self(bits))
    }

    /// A `TPML_PCR_SELECTION` of one bank.
    fn encode(self) -> Vec<u8> {
        let [low, middle, high, _] = self.0.to_le_bytes();
        let (banks, bank) = (1_u32.to_be_bytes(), SHA256.to_be_bytes());
        [&banks[..], &bank, &[3, low, middle, high]].concat()
    }

    fn decode(fields: &mut Fields<'_>) -> Option<Self> {
        let mut bits = 0;
        for _ in 0..fields.u32()? {
            let (_bank, size) = (fields.u16()?, fields.u8()?);
            let &[low, middle, high] = fields.take(size.into())?.first_chunk()?;
            bits |= u32::from_le_bytes([low, middle, high, 0]);
        }
        Some(Self(bits))
    }
}

pub(crate) struct Quote {
    pub message: Vec<u8>,
    pub signature: Vec<u8>,
    pub key_pem: String,
    pub measurement: String,
    /// End to end, in the order of their numbers.
    pub pcr_values: Vec<u8>,
}

#[derive(Debug)]
pub(crate) struct Tpm {
    tcti: Tcti,
    /// Only a resource manager lets commands share a TPM.
    turn: PerProcess<Mutex<()>>,
}

impl Tpm {
    pub fn new(tcti: Tcti) -> Self {
        let turn = PerProcess::new(Mutex::new(()));
        Self { tcti, turn }
    }

    pub fn quote(&self, key_handle: u32, pcrs: Pcrs, extra_data: &[u8; 32]) -> Result<Quote> {
        let key = self.run(&Command::READ_PUBLIC, &[key_handle], &[], |public| {
            Some(Key::read(public.0))
        })??;
        let parameters = [
            &32_u16.to_be_bytes()[..],
            extra_data,
            &key.scheme.to_be_bytes(),
            &SHA256.to_be_bytes(),
            &pcrs.encode(),
        ]
        .concat();
        for _ in 0..QUOTE_ATTEMPTS {
            let (message, signature) =
                self.run(&Command::QUOTE, &[key_handle], &parameters, |mut fields| {
                    Some((fields.sized()?.to_vec(), fields.0.to_vec()))
                })?;
            let pcr_values = self.read_pcrs(pcrs)?;
            // A quote ends with the digest of its PCRs.
            if message.ends_with(&Sha256::digest(&pcr_values)) {
                return Ok(Quote {
                    measurement: tpm::measurement(&message)?,
                    message,
                    signature,
                    key_pem: key.pem,
                    pcr_values,
                });
            }
        }
        Err(AttesterError::new("the PCRs changed during each quote"))
    }

    /// A TPM answers with the first few that are asked for, and says which those are.
    fn read_pcrs(&self, mut unread: Pcrs) -> Result<Vec<u8>> {
        let mut values = Vec::new();
        while unread.0 != 0 {
            let read = self.run(&Command::PCR_READ, &[], &unread.encode(), |mut fields| {
                let (_updates, read) = (fields.u32()?, Pcrs::decode(&mut fields)?);
                for _ in 0..fields.u32()? {
                    values.extend(fields.sized()?);
                }
                Some(read)
            })?;
            if read.0 & unread.0 == 0 {
                let sentence = "the TPM's SHA-256 bank lacks a PCR that is to be quoted";
                return Err(AttesterError::new(sentence));
            }
            unread.0 &= !read.0;
        }
        Ok(values)
    }

    /// The contents of an index in non-volatile memory, read as the TPM's owner.
    pub fn read_index(&self, index: u32) -> Result<Vec<u8>> {
        let size = self.run(&Command::NV_READ_PUBLIC, &[index], &[], |mut fields| {
            let mut public = Fields(fields.sized()?);
            let (_index, _name_hash, _attributes) = (public.u32()?, public.u16()?, public.u32()?);
            let _policy = public.sized()?;
            public.u16()
        })?;
        let mut contents = Vec::new();
        for offset in (0..size).step_by(NV_PIECE_BYTES.into()) {
            let length = NV_PIECE_BYTES.min(size - offset);
            let range = [length.to_be_bytes(), offset.to_be_bytes()].concat();
            self.run(&Command::NV_READ, &[OWNER, index], &range, |mut fields| {
                fields.sized().map(|piece| contents.extend(piece))
            })?;
        }
        Ok(contents)
    }

    /// `read` gets the response's parameters.
    fn run<T>(
        &self,
        command: &Command,
        handles: &[u32],
        parameters: &[u8],
        read: impl FnOnce(Fields<'_>) -> Option<T>,
    ) -> Result<T> {
        let failed = |cause: &str| {
            let target = handles.last().map(|handle| format!(" of {handle:#010x}"));
            let (name, target) = (command.name, target.unwrap_or_default());
            AttesterError::new(format_args!("{name}{target} failed: {cause}"))
        };
        let malformed = || failed("the TPM's response is malformed");
        let _turn = lock(self.turn.get(|_| Mutex::new(())));
        let mut pause = Duration::from_millis(20);
        loop {
            let response = self.tcti.exchange(command.encode(handles, parameters))?;
            let Response { code, parameters } =
                Response::decode(&response).ok_or_else(malformed)?;
            match code {
                0 => return read(parameters).ok_or_else(malformed),
                _ if TRY_AGAIN.contains(&code) && pause <= LONGEST_PAUSE => thread::sleep(pause),
                _ => return Err(failed(&format!("{} (code {code:#x})", meaning(code)))),
            }
            pause *= 2;
        }
    }
}

/// Of the response codes that an operator is likely to meet.
fn meaning(code: u32) -> &'static str {
    match code {
        0x100 => "the TPM has not been started",
        0x18b | 0x28b => "the TPM has nothing at that handle",
        0x98e | 0x9a2 | 0x12f | 0x149 => "the TPM wants a password or a policy for it",
        0x921 => "the TPM is locked out after too many wrong passwords",
        _ => "the TPM refused",
    }
}
