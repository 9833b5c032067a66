//! Secrets for a cluster that was given none.

use std::io::{ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result};
use rand::distr::{Alphanumeric, SampleString};
use serde::{Deserialize, Serialize};

use crate::config::Config;

#[derive(Serialize, Deserialize)]
pub(crate) struct Secrets {
    jwt_secret: String,
    cluster_secret: String,
    pub(crate) admin_token: String,
}

impl Secrets {
    pub(crate) fn random() -> Self {
        let secret = || Alphanumeric.sample_string(&mut rand::rng(), 43);
        Self {
            jwt_secret: secret(),
            cluster_secret: secret(),
            admin_token: secret(),
        }
    }

    /// Reads `secrets.toml` in this folder, or makes it, so that logins outlive a restart.
    pub(crate) fn kept_in(folder: &Path) -> Result<Self> {
        let path = folder.join("secrets.toml");
        match std::fs::read_to_string(&path) {
            // The parser's message would quote a secret.
            Ok(text) => toml::from_str(&text).ok().with_context(|| {
                format!(
                    "{} is damaged; delete it, and new secrets are made",
                    path.display()
                )
            }),
            Err(error) if error.kind() == ErrorKind::NotFound => {
                let secrets = Self::random();
                secrets
                    .save(folder, &path)
                    .with_context(|| format!("cannot write {}", path.display()))?;
                Ok(secrets)
            }
            Err(error) => Err(error).with_context(|| format!("cannot read {}", path.display())),
        }
    }

    /// Fills in whichever secrets are unset.
    pub(crate) fn complete(&self, config: &mut Config) {
        let gateway = &mut config.gateway;
        let secrets = [
            (&mut gateway.jwt_secret, &self.jwt_secret),
            (&mut gateway.cluster_secret, &self.cluster_secret),
            (&mut gateway.admin_token, &self.admin_token),
        ];
        for (secret, ours) in secrets.into_iter().filter(|(secret, _)| secret.is_empty()) {
            *secret = ours.as_str().into();
        }
        config.game_server.cluster_secret = config.gateway.cluster_secret.expose().into();
    }

    /// A temporary file is readable by its owner alone, and moving it into place leaves no
    /// half-written one.
    fn save(&self, folder: &Path, path: &Path) -> Result<()> {
        std::fs::create_dir_all(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(toml::to_string(self)?.as_bytes())?;
        file.as_file().sync_all()?;
        file.persist_noclobber(path)?;
        Ok(())
    }
}
