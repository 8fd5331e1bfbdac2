//! A delivery that a host's threads can share, in terms of shapes.

use std::sync::Mutex;

use crate::callee::journal::RecordFields;
use crate::callee::step::{DeliveryAnswer, DeliveryStep};
use crate::callee::{Callee, Delivery, Notice, RequestHead, Step};
use crate::process::lock;
use crate::receipt::ReceiptFields;
use crate::shape::Cross as _;

shape! { [input] struct HeadFields {
    method: String,
    path: String,
    query: String,
    origin: Option<String>,
    content_length: Option<String>,
}}

// For the host to pass on before it carries out a delivery's last step.
shape! { [output] struct ReportFields {
    record: Option<RecordFields>,
    receipt: Option<ReceiptFields>,
    // For the application's error function.
    unusable_result: Option<String>,
    // For the log.
    advice: Option<String>,
}}

pub struct HostDelivery(Mutex<Option<Delivery>>);

impl HostDelivery {
    pub fn start(callee: &Callee, head: &HeadFields) -> (Self, DeliveryStep) {
        let (delivery, step) = callee.receive(&RequestHead {
            method: &head.method,
            path: &head.path,
            query: &head.query,
            origin: head.origin.as_deref(),
            content_length: head.content_length.as_deref(),
        });
        (Self(Mutex::new(Some(delivery))), step.cross())
    }

    pub fn advance(&self, answer: DeliveryAnswer) -> DeliveryStep {
        let step = self.with(|delivery| delivery.advance(answer.cross()));
        step.unwrap_or(Step::Abort).cross()
    }

    /// How many bytes this answer has the core parse or seal, so that a host can tell long work
    /// from short.
    pub fn work_bytes(&self, answer: &DeliveryAnswer) -> usize {
        match answer {
            DeliveryAnswer::Denied { detail: json, .. }
            | DeliveryAnswer::Handled {
                readable_data: json,
            } => json.as_ref().map_or(0, Vec::len),
            DeliveryAnswer::Bytes { bytes } | DeliveryAnswer::Item { bytes } => bytes.0.len(),
            DeliveryAnswer::End {} => self.with(|delivery| delivery.unparsed_bytes()).unwrap_or(0),
            _ => 0,
        }
    }

    /// `None` if there is nothing to pass on.
    pub fn report(&self, wants_record: bool) -> Option<ReportFields> {
        let (record, receipt, notice) = self.with(|delivery| {
            let record = wants_record.then(|| delivery.record()).flatten();
            (record, delivery.take_receipt(), delivery.take_notice())
        })?;
        let (unusable_result, advice) = match notice {
            Some(Notice::UnusableResult(why)) => (Some(why), None),
            Some(Notice::Advice(advice) | Notice::Overload(advice)) => (None, Some(advice.into())),
            None if record.is_none() && receipt.is_none() => return None,
            None => (None, None),
        };
        Some(ReportFields {
            record: record.cross(),
            receipt: receipt.cross(),
            unusable_result,
            advice,
        })
    }

    /// Lets another task start, for a host whose limit stands for its threads.
    pub fn end_turn(&self) {
        self.with(Delivery::end_turn);
    }

    /// Gives back all that the delivery holds, without waiting for a garbage collector.
    pub fn end(&self) {
        *lock(&self.0) = None;
    }

    fn with<T>(&self, work: impl FnOnce(&mut Delivery) -> T) -> Option<T> {
        lock(&self.0).as_mut().map(work)
    }
}
