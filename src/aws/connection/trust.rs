//! The certificate authorities that HTTPS trusts. An error is a clause.

use std::path::Path;

use aws_smithy_http_client::tls::TrustStore;
use rustls::RootCertStore;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

use super::host::{Environment, Platform};

/// PEM to trust beside the system's roots. Windows downloads a root only when its own TLS first needs it, so a new
/// machine's store can lack Amazon's. A user who names the roots gets just those.
pub fn extra_roots(environment: &Environment) -> &'static str {
    let is_named = environment.first(&["SSL_CERT_FILE", "SSL_CERT_DIR"]).is_some();
    if environment.platform == Platform::Windows && !is_named { include_str!("amazon_roots.pem") } else { "" }
}

pub fn system(extra_roots: &str) -> Result<TrustStore, String> {
    let missing = "this machine has no root certificates: install its ca-certificates package, and check that \
                   SSL_CERT_FILE and SSL_CERT_DIR are unset or point at some";
    let extra = CertificateDer::pem_slice_iter(extra_roots.as_bytes()).flatten();
    store(rustls_native_certs::load_native_certs().certs.into_iter().chain(extra))
        .ok_or_else(|| missing.to_owned())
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn windows_also_trusts_amazons_five_roots_unless_the_user_names_others() {
        let usable = |environment| {
            let roots = CertificateDer::pem_slice_iter(extra_roots(&environment).as_bytes()).flatten();
            RootCertStore::empty().add_parsable_certificates(roots).0
        };
        assert_eq!(usable(Environment::bare(Platform::Windows)), 5);
        assert_eq!(usable(Environment::bare(Platform::Windows).with("ssl_cert_file", "roots.pem")), 0);
        assert_eq!(usable(Environment::bare(Platform::Unix)), 0);
    }
}
