//! Saving receipts in the background, so that no other call waits for the disk.

use std::sync::Arc;

use ca2a_response::receipt::Receipt;
use tokio::sync::Semaphore;
use tokio::task::{JoinHandle, spawn_blocking};
use tokio_util::task::TaskTracker;

use crate::receipt_folder::ReceiptFolder;

// A disk that has stalled must take neither all of the memory nor all of the threads.
const MAX_WAITING: usize = 10_000;
const WRITERS: usize = 8;

pub(crate) struct Receipts {
    saving: TaskTracker,
    writers: Arc<Semaphore>,
}

impl Receipts {
    pub(super) fn new() -> Self {
        Self {
            saving: TaskTracker::new(),
            writers: Arc::new(Semaphore::new(WRITERS)),
        }
    }

    /// A failure is logged, and breaks no call.
    pub fn save(&self, folder: &Arc<ReceiptFolder>, receipt: Receipt) -> Option<JoinHandle<()>> {
        if self.saving.len() >= MAX_WAITING {
            let digest = hex::encode(receipt.request_sha256());
            tracing::error!(
                "cannot save the receipt of {digest}, since {MAX_WAITING} others are waiting for the disk"
            );
            return None;
        }
        let (folder, writers) = (Arc::clone(folder), Arc::clone(&self.writers));
        Some(self.saving.spawn(async move {
            let _turn = writers.acquire().await;
            if let Ok(Err(failure)) = spawn_blocking(move || folder.save(&receipt)).await {
                tracing::error!("{failure}");
            }
        }))
    }

    pub(super) async fn until_saved(&self) {
        self.saving.close();
        self.saving.wait().await;
    }
}
