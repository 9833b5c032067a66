//! Certificates: the one that players see, and those of gRPC.

use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;

use aws_lc_rs::digest::{SHA256, digest};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, PrivatePkcs8KeyDer};
use tokio_rustls::TlsAcceptor;
use tonic::transport::{Certificate, ClientTlsConfig, Identity, ServerTlsConfig};

use crate::{Config, StartError};

/// What sessions are served with.
pub(crate) struct SessionTls {
    pub(crate) acceptor: TlsAcceptor,
    /// What clients pin, if the certificate is the server's own.
    pub(crate) cert_sha256: Option<String>,
}

impl SessionTls {
    pub(crate) fn load(config: &Config) -> Result<Self, StartError> {
        let (chain, key, cert_sha256) = match (&config.cert_file, &config.key_file) {
            (Some(cert_file), Some(key_file)) => {
                let key = PrivateKeyDer::from_pem_slice(&read("key_file", key_file)?);
                let key = key.map_err(|error| unusable("key_file", key_file, error))?;
                (parse_chain("cert_file", cert_file, &read("cert_file", cert_file)?)?, key, None)
            }
            _ => {
                let (cert, key) = self_signed()
                    .map_err(|error| StartError::setting("cert_file", format!("cannot be made: {error}")))?;
                let hash = hex::encode(digest(&SHA256, &cert));
                (vec![cert], key, Some(hash))
            }
        };
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let mut tls = rustls::ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, key))
            .map_err(|error| StartError::setting("cert_file", format!("cannot be used with its key: {error}")))?;
        // A client seldom comes back to the same server, so resumption would only cost time and memory.
        tls.send_tls13_tickets = 0;
        Ok(Self { acceptor: Arc::new(tls).into(), cert_sha256 })
    }
}

/// Every TLS library knows P-256, and it costs a join far less than the larger curve that rcgen would choose.
fn self_signed() -> Result<(CertificateDer<'static>, PrivateKeyDer<'static>), rcgen::Error> {
    let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?;
    let cert = rcgen::CertificateParams::new(["tickwire".to_owned()])?.self_signed(&key)?;
    Ok((cert.into(), PrivatePkcs8KeyDer::from(key.serialize_der()).into()))
}

/// How gRPC is served, if over TLS.
pub(crate) fn grpc_server(config: &Config) -> Result<Option<ServerTlsConfig>, StartError> {
    let (Some(cert_file), Some(key_file)) = (&config.grpc_cert_file, &config.grpc_key_file) else { return Ok(None) };
    let identity = Identity::from_pem(read("grpc_cert_file", cert_file)?, read("grpc_key_file", key_file)?);
    Ok(Some(ServerTlsConfig::new().identity(identity)))
}

/// How `https` gateways are trusted.
pub(crate) fn grpc_client(config: &Config) -> Result<ClientTlsConfig, StartError> {
    let Some(ca_file) = &config.grpc_ca_file else { return Ok(ClientTlsConfig::new()) };
    let roots = read("grpc_ca_file", ca_file)?;
    parse_chain("grpc_ca_file", ca_file, &roots)?;
    Ok(ClientTlsConfig::new().ca_certificate(Certificate::from_pem(roots)))
}

fn parse_chain(setting: &'static str, path: &Path, pem: &[u8]) -> Result<Vec<CertificateDer<'static>>, StartError> {
    match CertificateDer::pem_slice_iter(pem).collect::<Result<Vec<_>, _>>() {
        Ok(chain) if chain.is_empty() => Err(unusable(setting, path, "it holds no PEM certificate")),
        Ok(chain) => Ok(chain),
        Err(error) => Err(unusable(setting, path, error)),
    }
}

fn read(setting: &'static str, path: &Path) -> Result<Vec<u8>, StartError> {
    std::fs::read(path).map_err(|error| unusable(setting, path, error))
}

fn unusable(setting: &'static str, path: &Path, cause: impl Display) -> StartError {
    StartError::setting(setting, format!("names {}, which cannot be used: {cause}", path.display()))
}
