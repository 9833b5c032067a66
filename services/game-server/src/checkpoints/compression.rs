//! A checkpoint's state, as it travels and is stored.

use lz4_flex::block;
use tickwire_proto::Checkpoint;
use tickwire_room::{CheckpointError, MAX_CHECKPOINT_BYTES};

/// Compressing this much takes about as long as waking another thread to do it.
const IN_PLACE_MAX_BYTES: usize = 64 << 10;

/// A large batch goes to a thread that serves no session.
pub(super) async fn compress_all(checkpoints: Vec<Checkpoint>) -> Vec<Checkpoint> {
    let bytes: usize = checkpoints.iter().map(|it| it.state.len()).sum();
    if bytes <= IN_PLACE_MAX_BYTES {
        return compress_here(checkpoints);
    }
    let compressing = tokio::task::spawn_blocking(|| compress_here(checkpoints));
    // It fails only when the runtime is shutting down.
    compressing.await.unwrap_or_default()
}

fn compress_here(mut checkpoints: Vec<Checkpoint>) -> Vec<Checkpoint> {
    for checkpoint in checkpoints.iter_mut().filter(|it| !it.state.is_empty()) {
        checkpoint.state = block::compress_prepend_size(&checkpoint.state);
    }
    checkpoints
}

pub(super) async fn compress(checkpoint: Checkpoint) -> Checkpoint {
    compress_all(vec![checkpoint])
        .await
        .pop()
        .unwrap_or_default()
}

pub(super) fn decompress(state: &[u8]) -> Result<Vec<u8>, CheckpointError> {
    let damaged = |error: block::DecompressError| CheckpointError::Damaged(error.to_string());
    let (size, compressed) = block::uncompressed_size(state).map_err(damaged)?;
    if size > MAX_CHECKPOINT_BYTES {
        return Err(CheckpointError::TooLarge(size));
    }
    block::decompress(compressed, size).map_err(damaged)
}
