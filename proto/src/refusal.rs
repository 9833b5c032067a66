//! A refused commit, as an error.

use std::fmt;

use crate::{CommitRefusal, RefusalReason};

impl RefusalReason {
    /// A refusal for this reason.
    pub fn because(self, detail: impl Into<String>) -> CommitRefusal {
        CommitRefusal {
            reason: self.into(),
            detail: detail.into(),
        }
    }

    /// Its name in logs, metrics and the ledger, such as `insufficient`.
    pub fn label(self) -> String {
        self.as_str_name()
            .trim_start_matches("REFUSAL_REASON_")
            .to_lowercase()
    }
}

impl fmt::Display for CommitRefusal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.detail)
    }
}

impl std::error::Error for CommitRefusal {}
