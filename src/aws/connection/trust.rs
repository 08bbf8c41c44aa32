//! The certificate authorities that HTTPS trusts. An error is a clause.

use std::path::Path;

use aws_smithy_http_client::tls::TrustStore;
use rustls::RootCertStore;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

pub fn system() -> Result<TrustStore, String> {
    let missing = "this machine has no root certificates: install its ca-certificates package, and check that \
                   SSL_CERT_FILE and SSL_CERT_DIR are unset or point at some";
    store(rustls_native_certs::load_native_certs().certs).ok_or_else(|| missing.to_owned())
}

pub fn bundle(path: &Path) -> Result<TrustStore, String> {
    let bundle =
        format!("the CA bundle {} (from `custom_ca_bundle`, AWS_CA_BUNDLE or the profile)", path.display());
    let text = std::fs::read(path).map_err(|error| format!("{bundle} cannot be read: {error}"))?;
    store(CertificateDer::pem_slice_iter(&text).flatten())
        .ok_or_else(|| format!("{bundle} holds no PEM certificate"))
}

/// `None` if no certificate is usable. The SDK panics on one that it cannot parse, so it is given only the others.
fn store(certificates: impl IntoIterator<Item = CertificateDer<'static>>) -> Option<TrustStore> {
    let usable = certificates.into_iter().filter(|der| RootCertStore::empty().add(der.clone()).is_ok());
    let pem: String = usable.map(|der| pem::encode(&pem::Pem::new("CERTIFICATE", der.to_vec()))).collect();
    (!pem.is_empty()).then(|| TrustStore::empty().with_pem_certificate(pem))
}
