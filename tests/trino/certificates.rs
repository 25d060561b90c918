//! Self-signed certificates as a plain `openssl req -x509` makes them: marked as an authority, with a common name.

use rcgen::{BasicConstraints, CertificateParams, DnType, IsCa, date_time_ymd};

use crate::mock::MockServer;
use crate::session::Session;

fn create_parameters(common_name: &str, alternative_names: &[&str]) -> CertificateParams {
    let mut parameters =
        CertificateParams::new(Vec::from_iter(alternative_names.iter().map(|&name| name.into()))).unwrap();
    parameters.distinguished_name.push(DnType::CommonName, common_name);
    parameters.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    parameters
}

#[test]
fn a_self_signed_authority_is_accepted_only_if_it_is_trusted_current_and_for_the_host() {
    let mut expired = create_parameters("127.0.0.1", &[]);
    expired.not_after = date_time_ymd(2001, 1, 1);
    let other_certificate = MockServer::start_with_certificate(&create_parameters("127.0.0.1", &[])).certificate;
    for (parameters, is_trusted, status, message) in [
        (create_parameters("127.0.0.1", &[]), true, 0, "complete"),
        (create_parameters("cluster", &["127.0.0.1"]), true, 0, "complete"),
        (create_parameters("127.0.0.1", &[]), false, 1, "certificate"),
        (create_parameters("127.0.0.10", &[]), true, 1, "not valid for name"),
        (create_parameters("127.0.0.1", &["other.invalid"]), true, 1, "not valid for name"),
        (expired, true, 1, "expired"),
    ] {
        let mock = MockServer::start_with_certificate(&parameters);
        let mut session = Session::new(&mock.address(), 1);
        let certificate = if is_trusted { &mock.certificate } else { &other_certificate };
        session.directory.write_file("trusted.pem", certificate.as_ref().unwrap());
        session.environment = vec![("SSL_CERT_FILE", "trusted.pem".into()), ("TRINO_PASSWORD", "secret".into())];
        session.expect_mine("--from edges.csv --min-support 2 --max-nodes 2", status, message);
        assert_eq!(mock.requests().is_empty(), status != 0);
    }
}
