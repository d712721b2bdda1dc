//! TLS to PostgreSQL, trusting what Node trusts: `sslrootcert`, or else Mozilla's roots and `NODE_EXTRA_CA_CERTS`.

use std::fmt::Display;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, ring, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::settings::{Settings, Tls};

pub fn connector(settings: &Settings) -> Result<MakeRustlsConnect, String> {
    let mode = settings.tls();
    let file = |name| settings.get(name).filter(|_| mode != Tls::Off);
    let mut roots = RootCertStore::empty();
    let named = if let Some(path) = file("sslrootcert") {
        certificates(path)?
    } else {
        roots.extend(webpki_roots::TLS_SERVER_ROOTS.iter().cloned());
        // Node too goes on without a file that it cannot load.
        file("NODE_EXTRA_CA_CERTS").and_then(|path| certificates(path).ok()).unwrap_or_default()
    };
    roots.add_parsable_certificates(named.iter().cloned());

    #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but aws-lc is a far larger C build")]
    let provider = Arc::new(ring::default_provider());
    let verifier = Verifier { mode, roots, named, algorithms: provider.signature_verification_algorithms };
    let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let builder =
        builder.map_err(|error| error.to_string())?.dangerous().with_custom_certificate_verifier(Arc::new(verifier));
    Ok(MakeRustlsConnect::new(match file("sslcert").zip(file("sslkey")) {
        Some((certificate, key_file)) => {
            let key = PrivateKeyDer::from_pem_file(key_file).map_err(|error| unusable(key_file, error))?;
            builder.with_client_auth_cert(certificates(certificate)?, key).map_err(|error| unusable(key_file, error))?
        }
        None => builder.with_no_client_auth(),
    }))
}

fn certificates(path: &str) -> Result<Vec<CertificateDer<'static>>, String> {
    CertificateDer::pem_file_iter(path).and_then(Iterator::collect).map_err(|error| unusable(path, error))
}

fn unusable(path: &str, error: impl Display) -> String {
    format!("the TLS file {path} cannot be used ({error})")
}

#[derive(Debug)]
struct Verifier {
    mode: Tls,
    roots: RootCertStore,
    /// The certificates that the user's own files hold.
    named: Vec<CertificateDer<'static>>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        intermediates: &[CertificateDer],
        host: &ServerName,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        // A self-signed certificate, as PostgreSQL's manual makes it, is its own authority. rustls refuses that
        // form, but one that the user has named needs no chain.
        if self.mode != Tls::Unverified && !self.named.contains(certificate) {
            let parsed = ParsedCertificate::try_from(certificate)?;
            verify_server_cert_signed_by_trust_anchor(&parsed, &self.roots, intermediates, now, self.algorithms.all)?;
            if self.mode != Tls::VerifyIssuer {
                verify_server_name(&parsed, host)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
