//! TLS with the certificates of `SSL_CERT_FILE`.
//!
//! A plain `openssl req -x509` makes a self-signed certificate that is marked as an authority and has its host only in
//! the common name. OpenSSL accepts that for a server if the certificate itself is trusted. The verifier of rustls does
//! not, and ureq offers no other, so this module has its own connector.

use std::io::{Read, Write};
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{CertificateError, ClientConfig, ClientConnection, DigitallySignedStruct, RootCertStore, SignatureScheme};
use ureq::unversioned::transport::{
    Buffers, ConnectionDetails, Connector, LazyBuffers, NextTimeout, Transport, TransportAdapter,
};

/// The DER encoding of the object identifier of a common name.
const COMMON_NAME_OID: [u8; 5] = [0x06, 0x03, 0x55, 0x04, 0x03];

/// Wraps every connection in TLS.
#[derive(Clone, Debug)]
pub(super) struct TlsConnector(Arc<ClientConfig>);

impl TlsConnector {
    /// Trusts only the certificates in `pem`. Returns `None` if it has no valid one.
    pub(super) fn from_pem(pem: &[u8]) -> Option<Self> {
        let certificates: Vec<_> = CertificateDer::pem_slice_iter(pem).map_while(Result::ok).collect();
        let (mut roots, provider) = (RootCertStore::empty(), Arc::new(rustls::crypto::aws_lc_rs::default_provider()));
        roots.add_parsable_certificates(certificates.iter().cloned());
        let chain_verifier =
            WebPkiServerVerifier::builder_with_provider(roots.into(), provider.clone()).build().ok()?;
        let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions().ok()?;
        let verifier = Arc::new(CertificateVerifier { chain_verifier, certificates });
        Some(Self(Arc::new(builder.dangerous().with_custom_certificate_verifier(verifier).with_no_client_auth())))
    }
}

#[derive(Debug)]
struct CertificateVerifier {
    chain_verifier: Arc<WebPkiServerVerifier>,
    certificates: Vec<CertificateDer<'static>>,
}

impl ServerCertVerifier for CertificateVerifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        intermediates: &[CertificateDer],
        host: &ServerName,
        ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let outcome = self.chain_verifier.verify_server_cert(certificate, intermediates, host, ocsp_response, now);
        // The validity period is checked before either of these errors can occur.
        let is_strictness_error = match &outcome {
            Err(rustls::Error::InvalidCertificate(CertificateError::Other(error))) => {
                matches!(error.0.downcast_ref(), Some(webpki::Error::CaUsedAsEndEntity))
            }
            Err(rustls::Error::InvalidCertificate(CertificateError::NotValidForNameContext { .. })) => true,
            _ => false,
        };
        if is_strictness_error && self.certificates.contains(certificate) {
            return verify_host(certificate, host).map(|()| ServerCertVerified::assertion());
        }
        outcome
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.chain_verifier.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.chain_verifier.verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.chain_verifier.supported_verify_schemes()
    }
}

/// `host` must be an alternative name of `certificate`, or its common name if it has no alternative name.
fn verify_host(certificate: &CertificateDer, host: &ServerName) -> Result<(), rustls::Error> {
    let outcome = verify_server_name(&certificate.try_into()?, host);
    let has_no_names = matches!(
        &outcome,
        Err(rustls::Error::InvalidCertificate(CertificateError::NotValidForNameContext { presented, .. }))
            if presented.is_empty()
    );
    let is_common_name = || {
        let anchor = webpki::anchor_from_trusted_cert(certificate).ok()?;
        let offset = anchor.subject.windows(COMMON_NAME_OID.len()).position(|bytes| bytes == COMMON_NAME_OID)?;
        let [_string_type, length @ ..0x80, rest @ ..] = &anchor.subject[offset + COMMON_NAME_OID.len()..] else {
            return None;
        };
        Some(rest.get(..usize::from(*length))?.eq_ignore_ascii_case(host.to_str().as_bytes()))
    };
    if has_no_names && is_common_name() == Some(true) { Ok(()) } else { outcome }
}

impl<Socket: Transport> Connector<Socket> for TlsConnector {
    type Out = TlsTransport;

    fn connect(
        &self,
        details: &ConnectionDetails,
        socket: Option<Socket>,
    ) -> Result<Option<TlsTransport>, ureq::Error> {
        let Some(socket) = socket else { return Ok(None) };
        let host = details.uri.host().unwrap_or_default().trim_matches(['[', ']']).to_owned();
        let host = ServerName::try_from(host).map_err(|_| ureq::Error::Tls("the host is not a valid server name"))?;
        let mut connection = ClientConnection::new(self.0.clone(), host)?;
        let mut socket = TransportAdapter::new(socket.boxed(), details.current_time.clone());
        socket.set_timeout(details.timeout);
        connection.complete_io(&mut socket)?;
        let buffers = LazyBuffers::new(details.config.input_buffer_size(), details.config.output_buffer_size());
        Ok(Some(TlsTransport { buffers, stream: rustls::StreamOwned::new(connection, socket) }))
    }
}

pub(super) struct TlsTransport {
    buffers: LazyBuffers,
    stream: rustls::StreamOwned<ClientConnection, TransportAdapter>,
}

impl std::fmt::Debug for TlsTransport {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("TlsTransport").finish_non_exhaustive()
    }
}

impl Transport for TlsTransport {
    fn buffers(&mut self) -> &mut dyn Buffers {
        &mut self.buffers
    }

    fn transmit_output(&mut self, amount: usize, timeout: NextTimeout) -> Result<(), ureq::Error> {
        self.stream.sock.set_timeout(timeout);
        self.stream.write_all(&self.buffers.output()[..amount])?;
        Ok(self.stream.flush()?)
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, ureq::Error> {
        self.stream.sock.set_timeout(timeout);
        let amount = self.stream.read(self.buffers.input_append_buf())?;
        self.buffers.input_appended(amount);
        Ok(amount > 0)
    }

    fn is_open(&mut self) -> bool {
        self.stream.sock.get_mut().is_open()
    }

    fn is_tls(&self) -> bool {
        true
    }
}
