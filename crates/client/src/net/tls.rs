//! Whom to trust: the one certificate that the gateway named, or else the system's authorities.

use std::sync::{Arc, LazyLock};

use aws_lc_rs::digest::{SHA256, digest};
use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::aws_lc_rs::{default_provider, kx_group};
use rustls::crypto::{CryptoProvider, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{
    CertificateError, CipherSuite, ClientConfig, DigitallySignedStruct, Error, RootCertStore,
    SignatureScheme,
};

static PROVIDER: LazyLock<Arc<CryptoProvider>> = LazyLock::new(|| {
    let mut provider = default_provider();
    // A client makes a key for its first classical group too, and these are several times cheaper
    // than rustls's choices.
    provider.kx_groups = vec![
        kx_group::X25519MLKEM768,
        kx_group::X25519,
        kx_group::SECP256R1,
        kx_group::SECP384R1,
    ];
    provider
        .cipher_suites
        .sort_by_key(|suite| suite.suite() != CipherSuite::TLS13_AES_128_GCM_SHA256);
    provider.into()
});

/// The authorities to trust in place of the system's. Android's verifier panics unless Java code
/// has set it up.
pub(super) const BUNDLED_ROOTS: Option<&[CertificateDer<'static>]> = if cfg!(target_os = "android")
{
    Some(webpki_root_certs::TLS_SERVER_ROOT_CERTS)
} else {
    None
};

/// Pins the certificate with this SHA-256 in hex. An empty one stands for a publicly signed
/// certificate.
pub(super) fn config(cert_sha256: &str) -> Result<Arc<ClientConfig>, Error> {
    let verifier: Arc<dyn ServerCertVerifier> = if !cert_sha256.is_empty() {
        Arc::new(Pinned(cert_sha256.to_ascii_lowercase()))
    } else if let Some(bundled) = BUNDLED_ROOTS {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(bundled.iter().cloned());
        let builder = WebPkiServerVerifier::builder_with_provider(roots.into(), PROVIDER.clone());
        builder
            .build()
            .map_err(|error| Error::General(error.to_string()))?
    } else {
        Arc::new(rustls_platform_verifier::Verifier::new(PROVIDER.clone())?)
    };
    let builder = ClientConfig::builder_with_provider(PROVIDER.clone())
        .with_safe_default_protocol_versions()?;
    let mut config = builder
        .dangerous()
        .with_custom_certificate_verifier(verifier)
        .with_no_client_auth();
    config.resumption = rustls::client::Resumption::disabled();
    Ok(Arc::new(config))
}

/// Names and dates add nothing to a pin, and would lock out a player whose clock is wrong.
#[derive(Debug)]
struct Pinned(String);

impl ServerCertVerifier for Pinned {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        _intermediates: &[CertificateDer<'_>],
        _name: &ServerName<'_>,
        _ocsp: &[u8],
        _now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if hex::encode(digest(&SHA256, certificate)) == self.0 {
            Ok(ServerCertVerified::assertion())
        } else {
            Err(CertificateError::ApplicationVerificationFailure.into())
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(
            message,
            certificate,
            signature,
            &PROVIDER.signature_verification_algorithms,
        )
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(
            message,
            certificate,
            signature,
            &PROVIDER.signature_verification_algorithms,
        )
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        PROVIDER
            .signature_verification_algorithms
            .supported_schemes()
    }
}
